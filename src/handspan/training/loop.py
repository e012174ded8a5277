"""The training loop: seeded, in mixed precision where the hardware has it, and resumable."""

import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from handspan.core.errors import blaming
from handspan.core.files import replacing

_LEARNING_RATE, _WEIGHT_DECAY = 6e-3, 0.05
_WARM_UP_SHARE = 0.03
CHECKPOINT_STEPS = 250


def fit(
    module: nn.Module,
    loss_of: Callable[[np.random.Generator, torch.device], Tensor],
    steps: int,
    seed: int,
    checkpoint: Path,
    report: Callable[[int, float], None],
    rate: float = _LEARNING_RATE,
    until: int | None = None,
) -> None:
    """Train `module` in place, going on from `checkpoint` if it exists, and pausing at step `until` if that is given.

    Each step's randomness depends only on `seed` and its number, so a resumed run ends as an unbroken one does.
    `report` gets the steps done and their recent mean loss at each checkpoint.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    module.to(device).train()
    optimisers = _optimisers(module)
    parts: list[nn.Module | torch.optim.Optimizer] = [module, *optimisers]
    done = 0
    if checkpoint.exists():
        faults = (RuntimeError, ValueError, KeyError, EOFError, pickle.UnpicklingError)
        with blaming(checkpoint, "is not a checkpoint of this run; delete it to start again", *faults):
            saved = torch.load(checkpoint, map_location=device, weights_only=True)
            done = saved["done"]
            for part, state in zip(parts, saved["states"], strict=True):
                part.load_state_dict(state)

    losses = []
    halved = torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))
    for step in range(done, last := steps if until is None else until):
        random = np.random.default_rng([seed, step])
        torch.manual_seed(int(random.integers(2**62)))
        module.zero_grad()
        with halved:
            loss = loss_of(random, device)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == last:
            with replacing(checkpoint) as temporary:
                torch.save({"done": step + 1, "states": [part.state_dict() for part in parts]}, temporary)
            report(step + 1, float(np.mean(losses)))
            losses.clear()
    module.eval()


def _optimisers(module: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for matrices, where it learns far more per step than AdamW, and AdamW for the rest."""
    matrices = [parameter for parameter in module.parameters() if parameter.ndim == 2]
    others = [parameter for parameter in module.parameters() if parameter.ndim != 2]
    return [
        torch.optim.Muon(matrices, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0),
    ]


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
