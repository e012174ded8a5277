"""Where each skeleton puts its joints on the model.

The `handspan` skeleton is the model's own joints. The others follow each set's description and its usual bone lengths;
none is fitted to a set's labels.
"""

from dataclasses import dataclass

from handspan.core.skeleton import FINGERS
from handspan.core.skeletons import Skeleton


@dataclass(frozen=True, slots=True)
class Site:
    """A point `along` the way from one anchor to another, which moves as they do."""

    start: str
    end: str
    along: float = 0.0
    aside: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """A further offset in hand sizes, in the frame of the bone that carries `end`."""
    slack: float = 0.0
    """The share of the way that stays with the bone before, as skin does near a joint."""


def _tips(beyond: float) -> dict[str, Site]:
    last = ["thumb_ip", *(f"{finger}_dip" for finger in FINGERS[1:])]
    return {f"{f}_tip": Site(joint, f"{f}_tip", 1 + beyond) for f, joint in zip(FINGERS, last, strict=True)}


def _knuckles(along: float, slack: float) -> dict[str, Site]:
    return {f"{f}_mcp": Site(f"{f}_mcp", f"{f}_pip", along, slack=slack) for f in FINGERS[1:]}


def _mano(knuckle: float) -> dict[str, Site]:
    """MANO's knuckles are where the fingers leave the palm, its thumb starts further out, and its tips are skin."""
    return {
        **_knuckles(knuckle, 0.5),
        **_tips(0.25),
        "wrist": Site("wrist", "middle_mcp", 0.06),
        "thumb_cmc": Site("thumb_cmc", "thumb_mcp", 0.1, slack=0.5),
        "thumb_ip": Site("thumb_mcp", "thumb_ip", 0.87),
    }


_PALM = {"palm": Site("wrist", "middle_mcp", 0.55, (-0.02, 0, 0))}
_SITES = {
    "freihand": _mano(0.34),
    "dexycb": _mano(0.27),
    # Its first joint is a third of the way up the palm, and its thumb's three bones are 11 mm shorter than the model's.
    "cvar": {"wrist": Site("wrist", "middle_mcp", 0.33), "thumb_cmc": Site("thumb_cmc", "thumb_mcp", 0.3, slack=0.5)},
    "icvl": _knuckles(0.2, 0.5),
    "nyu": {
        "wrist_1": Site("wrist", "middle_mcp", 0, (0.09, 0, 0)),
        "wrist_2": Site("wrist", "middle_mcp", 0, (-0.09, 0, 0)),
    },
}
# The `handspan` skeleton on a model whose anchors are MANO's joints.
_ON_MANO = {
    **{f"{finger}_mcp": Site(f"{finger}_mcp", "wrist", 0.13) for finger in FINGERS[1:]},
    **_tips(-0.2),
    "wrist": Site("wrist", "middle_mcp", -0.055),
    "thumb_ip": Site("thumb_ip", "thumb_tip", 0.12),
}


def sites_of(skeleton: Skeleton, on_mano: bool) -> list[Site]:
    """A site for each joint; by default, the model's anchor of that name."""
    known = _PALM | _SITES.get(skeleton.name, {})
    if on_mano:
        known = {} if skeleton.name in ("freihand", "dexycb", "rig") else known | _ON_MANO
    return [known.get(joint) or Site(joint, joint) for joint in skeleton.joints]
