"""Which hand model to use: the shipped one, or a user's MANO."""

import os
from pathlib import Path

from handspan.model.hand_model import HandModel, default_model

ModelChoice = HandModel | str | os.PathLike[str] | None


def chosen_model(choice: ModelChoice) -> HandModel:
    """The default, a model, or the one in a `MANO_RIGHT.pkl`."""
    if isinstance(choice, str | os.PathLike):
        from handspan.model.mano import read_mano

        return read_mano(Path(choice))
    return choice or default_model()
