"""The suffixes by which a folder's videos are known. A file that is named directly may have any."""

_CONTAINERS = "3g2 3gp asf avi flv gif m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv"
_RAW_STREAMS = "dv h264 h265 hevc m2v mjpeg y4m"
VIDEO_SUFFIXES = frozenset(f".{name}" for name in f"{_CONTAINERS} {_RAW_STREAMS}".split())
