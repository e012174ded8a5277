"""Depth from Intel RealSense: a recording, or a live camera."""

import re
import sys
from collections.abc import Generator
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.frame import Frame
from handspan.core.settings import MAX_PIXELS
from handspan.media.depth import depth_frame
from handspan.media.image_decoding import stored_values

LIVE = "realsense"
SUFFIXES = (".bag", ".db3")
_DEPTH_TOPIC = re.compile(r"(?P<sensor>/device_\d+/sensor_\d+)/(?P<name>Depth_\d+)/image/data(/compressedDepth)?")
# ROS's compressedDepth puts a header before the PNG.
_PNG_OFFSET = 12
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def recorded_frames(path: Path) -> Generator[Frame]:
    """The first depth stream of a `.bag` or `.db3` from RealSense's SDK, with its own intrinsics and scale."""
    from rosbags.highlevel import AnyReader
    from rosbags.typesys import Stores, get_typestore

    # A .db3 holds no message definitions.
    types = get_typestore(Stores.ROS2_HUMBLE) if path.suffix.lower() == ".db3" else None
    # The reader lets its decompressors' and parsers' errors through, with no common base.
    with (
        error_context(path, "is not a RealSense recording, or is cut off", Exception),
        AnyReader([path], default_typestore=types) as reader,
    ):

        def messages(topic: str) -> Generator[tuple[int, Any]]:
            if not (connections := [each for each in reader.connections if each.topic == topic]):
                raise ValueError(f"it has no {topic}")
            for connection, stamp, raw in reader.messages(connections):
                yield stamp, reader.deserialize(_unpacked(raw), connection.msgtype)

        def setting(pattern: str) -> Any:
            if not (topic := next((name for name in reader.topics if re.fullmatch(pattern, name, re.I)), None)):
                raise ValueError("it lacks its depth stream's intrinsics or unit")
            return next(messages(topic))[1]

        streams = filter(None, map(_DEPTH_TOPIC.fullmatch, sorted(reader.topics)))
        if not (stream := next(streams, None)):
            raise ValueError("it has no depth stream")
        camera = _camera(setting(f"{stream['sensor']}/{stream['name']}/(info/)?camera_info"))
        scale, start = np.float32(setting(f"{stream['sensor']}/.*depth[ _]units/value").data), None
        for index, (stamp, image) in enumerate(messages(stream.string)):
            start = stamp if start is None else start
            yield depth_frame(_readings(image) * scale, camera, (stamp - start) / 1e9, index)


def _unpacked(message: bytes) -> bytes:
    """SDK 2.58 compresses each message of a `.db3`, and the file does not say so."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return zstd.ZstdDecompressor().decompress(message, 2 * MAX_PIXELS) if message[:4] == _ZSTD_MAGIC else message


def _camera(message: Any) -> Camera:
    """A `.bag` has a camera matrix, and a `.db3` a string such as "fx=60;ppx=32;..."."""
    if hasattr(message, "K"):
        return Camera(*(float(message.K[index]) for index in (0, 4, 2, 5)))
    values = dict(re.findall(r"(\w+)=([^;]*)", message.data))
    return Camera(*(float(values[name]) for name in ("fx", "fy", "ppx", "ppy")))


def _readings(image: Any) -> Array:
    if not hasattr(image, "step"):
        return next(stored_values(bytes(image.data[_PNG_OFFSET:]), "a depth frame"))
    rows = np.frombuffer(image.data, ">u2" if image.is_bigendian else "<u2").reshape(image.height, image.step // 2)
    return rows[:, : image.width]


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
