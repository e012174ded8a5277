"""The training loop: seeded, resumable, in mixed precision where supported, and data-parallel under torchrun."""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, distributed, nn
from torch.utils.data import DataLoader, Dataset

from handspan.core.errors import HandspanError, error_context
from handspan.core.files import replacing
from handspan.training.muon import Muon

Batch = TypeVar("Batch")
Progress = Callable[[int, float], None]
"""Takes the steps done and their recent mean loss."""
_LEARNING_RATE, _WEIGHT_DECAY = 6e-3, 0.05
_WARM_UP_SHARE = 0.03
CHECKPOINT_STEPS = 250
_CHECKPOINT_FAULTS = (RuntimeError, ValueError, LookupError, EOFError, pickle.UnpicklingError)


def fit(
    module: nn.Module,
    sample_batch: Callable[[np.random.Generator], Batch],
    loss_of: Callable[[Batch, torch.device], Tensor],
    steps: int,
    seed: int,
    checkpoint: Path,
    report: Progress,
    rate: float = _LEARNING_RATE,
    until: int | None = None,
    loaders: int = 0,
) -> None:
    """Train `module` in place, resuming from `checkpoint` if it exists, and pausing at step `until` if that is given.

    Each step's randomness depends only on `seed` and its number, so a resumed run ends as an unbroken one does.
    `report` is called at each checkpoint. `loaders` processes call `sample_batch`.
    """
    device = best_device()
    torch.backends.cudnn.benchmark = True
    module.to(device).train()
    optimisers = _optimisers(module)
    parts: list[nn.Module | torch.optim.Optimizer] = [module, *optimisers]
    done, last, losses = 0, steps if until is None else until, deque[Tensor](maxlen=CHECKPOINT_STEPS)
    if checkpoint.exists():
        with error_context(
            checkpoint, "is not a checkpoint of this run; delete it to start again", *_CHECKPOINT_FAULTS
        ):
            saved = torch.load(checkpoint, map_location=device, weights_only=True)
            done = saved["done"]
            for part, state in zip(parts, saved["states"], strict=True):
                part.load_state_dict(state)
    loaders *= sys.platform == "linux"
    batches = DataLoader(
        _Batches(sample_batch, seed),
        None,
        sampler=range(done, last),
        num_workers=loaders,
        collate_fn=lambda batch: batch,
        multiprocessing_context="fork" if loaders else None,
    )
    mixed_precision = torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device))
    for step, (torch_seed, batch) in enumerate(batches, done):
        torch.manual_seed(torch_seed)
        module.zero_grad()
        with mixed_precision:
            loss = loss_of(batch, device)
        torch.autograd.backward(loss)
        _average_gradients(module)
        nn.utils.clip_grad_norm_(module.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps)
            optimiser.step()
        losses.append(loss.detach())
        if ((step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == last) and not _rank():
            if not loss.isfinite():
                raise HandspanError(f"{checkpoint}: training diverged before step {step + 1}; try another seed")
            with replacing(checkpoint) as temporary:
                torch.save({"done": step + 1, "states": [part.state_dict() for part in parts]}, temporary)
            report(step + 1, torch.stack(list(losses)).mean().item())
    module.eval()


def gpu_loaders(workers: int) -> int:
    """The number of data loader processes: none without a GPU, since the cores then train."""
    return (workers - 1) * torch.cuda.is_available()


def best_device() -> torch.device:
    """Under torchrun, this process's own GPU."""
    return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")


@contextmanager
def process_group() -> Iterator[bool]:
    """Join torchrun's process group, if there is one. Gives whether this is rank 0, which writes the result."""
    if "WORLD_SIZE" not in os.environ:
        yield True
        return
    if (device := best_device()).type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield not _rank()
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


def _rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def _average_gradients(module: nn.Module) -> None:
    if distributed.is_initialized():
        gradients = [parameter.grad for parameter in module.parameters() if parameter.grad is not None]
        joined = torch.cat([gradient.flatten() for gradient in gradients]) / distributed.get_world_size()
        distributed.all_reduce(joined)
        for gradient, mean in zip(gradients, torch.split(joined, [each.numel() for each in gradients]), strict=True):
            gradient.copy_(mean.view(gradient.shape))


class _Batches(Dataset[tuple[int, Any]]):
    def __init__(self, sample_batch: Callable[[np.random.Generator], Any], seed: int) -> None:
        self._sample_batch, self._seed, self._rank = sample_batch, seed, _rank()

    def __getitem__(self, step: int) -> tuple[int, Any]:
        random = np.random.default_rng([self._seed, step, self._rank])
        return int(random.integers(2**62)), self._sample_batch(random)


def _optimisers(module: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for matrices, where it learns far more per step than AdamW, and AdamW for the rest."""
    matrices = [parameter for parameter in module.parameters() if parameter.ndim == 2]
    others = [parameter for parameter in module.parameters() if parameter.ndim != 2]
    precision = torch.bfloat16 if _has_bfloat16(best_device()) else torch.float32
    muon = [Muon(matrices, _WEIGHT_DECAY, precision)] if matrices else []
    return [*muon, torch.optim.AdamW(others, weight_decay=0)]


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
