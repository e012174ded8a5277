"""The public name under which a method of the user's own is run on a data set."""

from handspan.evaluation.predicting import predict_events, predict_poses, predict_segments

__all__ = ["predict_events", "predict_poses", "predict_segments"]
