"""handspan turns a camera into hands and gestures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handspan.core.camera import Camera as Camera
    from handspan.core.errors import HandspanError as HandspanError
    from handspan.core.event import Event as Event
    from handspan.core.event import Pointer as Pointer
    from handspan.core.frame import Frame as Frame
    from handspan.core.hand import Hand as Hand
    from handspan.core.mesh import Mesh as Mesh
    from handspan.core.skeleton import CONNECTIONS as CONNECTIONS
    from handspan.core.skeleton import JOINTS as JOINTS
    from handspan.core.vocabulary import GESTURES as GESTURES
    from handspan.depth.streams import track_depth as track_depth
    from handspan.depth.tracker import DepthTracker as DepthTracker
    from handspan.export.drawing import draw as draw
    from handspan.gestures.recognizer import Recognizer as Recognizer
    from handspan.gestures.streams import recognize as recognize
    from handspan.gestures.teaching import forget as forget
    from handspan.gestures.teaching import teach as teach
    from handspan.inference.backend import Backend as Backend
    from handspan.inference.backend import Landmarks as Landmarks
    from handspan.inference.backend import Palm as Palm
    from handspan.inference.mediapipe_backend import default_backends as default_backends
    from handspan.media.source import frames as frames
    from handspan.model.fitting import fit as fit
    from handspan.model.hand_model import default_model as default_model
    from handspan.model.posture import Posture as Posture
    from handspan.tracking.adapters import from_mediapipe as from_mediapipe
    from handspan.tracking.image_detector import Detector as Detector
    from handspan.tracking.streams import track as track
    from handspan.tracking.tracker import Tracker as Tracker

# Loaded on first use, so that importing handspan, and `--help`, cost nothing.
_MODULES = {
    "Backend": "inference.backend",
    "CONNECTIONS": "core.skeleton",
    "Camera": "core.camera",
    "DepthTracker": "depth.tracker",
    "Detector": "tracking.image_detector",
    "Event": "core.event",
    "Frame": "core.frame",
    "GESTURES": "core.vocabulary",
    "Hand": "core.hand",
    "HandspanError": "core.errors",
    "JOINTS": "core.skeleton",
    "Landmarks": "inference.backend",
    "Mesh": "core.mesh",
    "Palm": "inference.backend",
    "Pointer": "core.event",
    "Posture": "model.posture",
    "Recognizer": "gestures.recognizer",
    "Tracker": "tracking.tracker",
    "default_backends": "inference.mediapipe_backend",
    "default_model": "model.hand_model",
    "draw": "export.drawing",
    "fit": "model.fitting",
    "forget": "gestures.teaching",
    "frames": "media.source",
    "from_mediapipe": "tracking.adapters",
    "recognize": "gestures.streams",
    "teach": "gestures.teaching",
    "track": "tracking.streams",
    "track_depth": "depth.streams",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("handspan")
    if name in ("baselines", "predicting"):
        return import_module(f"handspan.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'handspan' has no attribute {name!r}")
    return getattr(import_module(f"handspan.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
