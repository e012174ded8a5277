"""What a page and the server say to each other: four bytes of length, that much JSON, and then any bytes."""

import json
import threading
from typing import Any, ClassVar, Protocol

import msgspec

from handspan.core.errors import HandspanError, error_context

Reply = tuple[dict[str, Any], bytes]
_MAX_JSON_BYTES = 2**12
MAX_MESSAGE_BYTES = 2**21
MESSAGE_RATE = 300
# Pages may share an editor or a file of gestures.
_one_at_a_time = threading.Lock()


class Request(msgspec.Struct, tag=str.lower, forbid_unknown_fields=True):
    """Its `type` in JSON is its class's name."""


class Session(Protocol):
    requests: ClassVar[msgspec.json.Decoder[Any]]

    def handle(self, request: Any, payload: memoryview) -> Reply: ...

    def close(self) -> None: ...


def answer(session: Session, message: bytes) -> bytes:
    """Every message gets one reply, which for a bad one is an `error`."""
    length = int.from_bytes(message[:4], "little")
    try:
        with error_context("message", "is not understood", msgspec.DecodeError, UnicodeError, RecursionError):
            request = session.requests.decode(message[4 : 4 + min(length, _MAX_JSON_BYTES)])
        with _one_at_a_time:
            fields, payload = session.handle(request, memoryview(message)[4 + length :])
    except HandspanError as error:
        fields, payload = {"error": str(error)}, b""
    text = json.dumps(fields, separators=(",", ":")).encode()
    return len(text).to_bytes(4, "little") + text + payload
