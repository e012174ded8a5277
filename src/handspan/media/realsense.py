"""Depth from Intel RealSense: a recording, or a live camera."""

from collections.abc import Generator
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.media.depth import depth_frame

LIVE = "realsense"


def bag_frames(path: Path) -> Generator[Frame]:
    """The first depth stream of a `.bag` from RealSense's SDK, with its own intrinsics and scale."""
    from rosbags.highlevel import AnyReader

    # The reader lets its decompressors' and parsers' errors through, with no common base.
    with error_context(path, "is not a RealSense recording, or is cut off", Exception), AnyReader([path]) as reader:

        def messages(topic: str) -> Generator[tuple[int, Any]]:
            if not (connections := [each for each in reader.connections if each.topic == topic]):
                raise ValueError(f"it has no {topic}")
            for connection, stamp, raw in reader.messages(connections):
                yield stamp, reader.deserialize(raw, connection.msgtype)

        topics = sorted(topic for topic in reader.topics if "/Depth_" in topic and topic.endswith("/image/data"))
        if not topics:
            raise ValueError("it has no depth stream")
        stream = topics[0].removesuffix("/image/data")
        matrix = next(messages(f"{stream}/info/camera_info"))[1].K
        camera = Camera(*(float(matrix[index]) for index in (0, 4, 2, 5)))
        units = next(
            topic
            for topic in reader.topics
            if topic.startswith(stream.rpartition("/")[0])
            and topic.lower().replace("_", " ").endswith("depth units/value")
        )
        scale, start = np.float32(next(messages(units))[1].data), None
        for index, (stamp, image) in enumerate(messages(topics[0])):
            start = stamp if start is None else start
            rows = np.frombuffer(image.data, ">u2" if image.is_bigendian else "<u2").reshape(
                image.height, image.step // 2
            )
            yield depth_frame(rows[:, : image.width] * scale, camera, (stamp - start) / 1e9, index)


def live_frames() -> Generator[Frame]:
    """The first connected camera, at its default settings."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise HandspanError(
            f"{LIVE}: its library cannot be loaded ({error}); in handspan's folder, run pip install '.[realsense]'"
        ) from error

    with error_context(LIVE, "the camera cannot be read", RuntimeError):
        if not len(pyrealsense2.context().query_devices()):
            raise HandspanError(f"{LIVE}: no camera is connected")
        pipeline, config = pyrealsense2.pipeline(), pyrealsense2.config()
        config.enable_stream(pyrealsense2.stream.depth)
        pipeline.start(config)
        try:
            start = monotonic()
            for index in count():
                frame = pipeline.wait_for_frames().get_depth_frame()
                lens = frame.profile.as_video_stream_profile().intrinsics
                depth = np.asarray(frame.get_data()) * np.float32(frame.get_units())
                yield depth_frame(depth, Camera(lens.fx, lens.fy, lens.ppx, lens.ppy), monotonic() - start, index)
        finally:
            pipeline.stop()
