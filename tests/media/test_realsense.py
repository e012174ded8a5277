import io
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image
from rosbags.typesys import Stores, get_typestore

from handspan import Camera, HandspanError
from handspan.media.depth_source import depth_frames

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SENSOR = "/device_0/sensor_0"


def write_db3(path, readings, sdk):
    """As the SDK lays one out, with a unit of half a millimetre."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    text, types = store.types["std_msgs/msg/String"], store.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "Depth")
    Image.fromarray(readings).save(png := io.BytesIO(), "PNG")
    image = types["sensor_msgs/msg/CompressedImage"](header, "16UC1", np.frombuffer(bytes(12) + png.getvalue(), "u1"))
    topics = {
        f"{SENSOR}/Depth_0/camera_info": [text("width=8;height=6;fx=60;ppx=4;fy=61;ppy=3;model=Brown Conrady")],
        f"{SENSOR}/option/Depth_Units/value": [text("0.000500")],
        f"{SENSOR}/Depth_0/image/data/compressedDepth": [image] * 3,
    }
    if sdk == "2.58":
        del topics[f"{SENSOR}/Depth_0/image/data/compressedDepth"]
        raw = types["sensor_msgs/msg/Image"](header, 6, 8, "16UC1", 0, 16, readings.view("u1").ravel())
        topics[f"{SENSOR}/Depth_0/image/data"] = [raw] * 3
    pack = zstd.compress if sdk == "2.58" else bytes
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table topics(id, name, type, serialization_format, offered_qos_profiles)")
        database.execute("create table messages(id integer primary key, topic_id, timestamp, data)")
        for number, (topic, messages) in enumerate(topics.items(), 1):
            kind = messages[0].__msgtype__
            database.execute("insert into topics values (?, ?, ?, 'cdr', '')", (number, topic, kind))
            for count, message in enumerate(messages):
                row = number, 7 + count * 10**8, pack(store.serialize_cdr(message, kind))
                database.execute("insert into messages values (null, ?, ?, ?)", row)
    return path


@pytest.mark.parametrize("sdk", ["2.58", "2.59"])
def test_a_db3_brings_its_times_intrinsics_and_unit(tmp_path, sdk):
    readings = np.arange(1000, 1048, dtype=np.uint16).reshape(6, 8)
    found = list(depth_frames(path := write_db3(tmp_path / "a.db3", readings, sdk), None, None, None))
    assert [(frame.time, frame.camera) for frame in found] == [(time, Camera(60, 61, 4, 3)) for time in (0, 0.1, 0.2)]
    np.testing.assert_allclose(found[2].depth, readings / 2000, rtol=1e-6)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(HandspanError, match=r"a\.db3: is not a RealSense recording"):
        list(depth_frames(path, None, None, None))


def test_the_sdks_own_db3(data):
    found = list(depth_frames(data / "depth/realsense-db3/flat-wall.db3", None, None, None))
    assert [frame.camera for frame in found] == [Camera(60, 60, 32, 24)] * 5
    np.testing.assert_allclose([frame.depth for frame in found], np.full((5, 48, 64), 0.6), rtol=1e-6)
