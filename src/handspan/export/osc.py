"""Events and joints as Open Sound Control messages over UDP."""

import re
import socket
from contextlib import suppress

from pythonosc.osc_message_builder import build_msg

from handspan.core.errors import HandspanError, error_context
from handspan.core.event import Event, Pointer
from handspan.core.frame import Frame


class OscSender:
    """Sends to `HOST:PORT`, whether or not anything listens there yet."""

    def __init__(self, target: str) -> None:
        found = re.fullmatch(r"\[?([^\s\[\]/]+)\]?:([0-9]{1,5})", target.strip())
        if not found or not 0 < int(found[2]) < 2**16:
            raise HandspanError(f"osc: expected HOST:PORT, such as 127.0.0.1:9000, not {target!r}")
        with error_context(f"osc {target}", "cannot be reached", UnicodeError):
            # Receivers mostly listen on IPv4 alone, and `localhost` often names IPv6 first.
            choices = socket.getaddrinfo(found[1], found[2], type=socket.SOCK_DGRAM)
            family, kind, _, _, address = min(choices, key=lambda choice: choice[0])
            self._address = address
            self._socket = socket.socket(family, kind)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, True)

    def send_result(self, result: Event | Pointer) -> None:
        hand = result.hand, result.side or ""
        if isinstance(result, Event):
            self._send("gesture", result.phase, result.gesture, *hand, float(result.score), float(result.time))
        else:
            self._send("pointer", *hand, result.x, result.y, result.gesture or "")

    def send_frame(self, frame: Frame) -> None:
        self._send("frame", frame.index, float(frame.time), len(frame.hands))
        for hand in frame.hands:
            self._send("joints", hand.id, hand.side or "", *hand.joints.ravel().tolist())

    def close(self) -> None:
        self._socket.close()

    def _send(self, kind: str, *values: str | float) -> None:
        # UDP promises nothing, and a network that drops out must not end the tracking.
        with suppress(OSError):
            self._socket.sendto(build_msg(f"/handspan/{kind}", list(values)).dgram, self._address)
