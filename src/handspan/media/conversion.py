"""Decoded video frames to upright RGB."""

from fractions import Fraction
from functools import partial
from threading import Lock

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import VideoReformatter

from handspan.core.frame import Frame, Image


class Converter:
    """Gives what a player shows: square pixels, rotated and flipped by the first frame's display matrix."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float = 1) -> None:
        tag = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(tag), np.int32)[:5].tolist() if tag else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        # NumPy reverses rows quickly, but FFmpeg's filters move single pixels several times faster.
        self._row_step = -1 if down < 0 else 1
        self._filter: tuple[str, str] | None = None
        if self._transposed:
            self._filter = ("transpose", f"dir={'clock' if across < 0 else 'cclock_flip'}:threads=1")
        elif across < 0:
            self._filter = ("hflip", "threads=1")
        self._graphs: dict[tuple[int, int], Graph] = {}
        self._pixel_aspect = min(max(pixel_aspect, 0.25), 4)
        self._reformatter = VideoReformatter()
        self._lock = Lock()

    def frame(self, decoded: av.VideoFrame, time: float, index: int, lazy: bool) -> Frame:
        if lazy:
            return Frame(partial(self.upright, decoded), self.size(decoded), time, index)
        return Frame.of(self.upright(decoded), time, index)

    def size(self, decoded: av.VideoFrame) -> tuple[int, int]:
        width = self._width(decoded)
        return (decoded.height, width) if self._transposed else (width, decoded.height)

    def upright(self, decoded: av.VideoFrame) -> Image:
        with self._lock:
            rgb = self._reformatter.reformat(decoded, self._width(decoded), decoded.height, "rgb24", threads=1)
            if self._filter:
                graph = self._graph(rgb.width, rgb.height, self._filter)
                graph.vpush(rgb)
                rgb = graph.vpull()
        return np.ascontiguousarray(rgb.to_ndarray()[:: self._row_step], np.uint8)

    def _graph(self, width: int, height: int, step: tuple[str, str]) -> Graph:
        if (width, height) not in self._graphs:
            graph = Graph()
            source = graph.add_buffer(width=width, height=height, format=av.VideoFormat("rgb24"), time_base=Fraction(1))
            graph.link_nodes(source, graph.add(*step), graph.add("buffersink")).configure()
            self._graphs = {(width, height): graph}
        return self._graphs[width, height]

    def _width(self, decoded: av.VideoFrame) -> int:
        return max(1, round(decoded.width * self._pixel_aspect))
