"""Labelling hands in a folder of frames."""
