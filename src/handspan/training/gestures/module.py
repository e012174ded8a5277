"""The gesture network in PyTorch, for training; `handspan.gestures.network` runs the result."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from handspan.gestures.architecture import DILATIONS, LAYERS, NORM_EPSILON, TAPS, WIDTH, layer_shapes
from handspan.gestures.probabilities import IPN_HEADS

_DROPOUT = 0.15


class GestureModule(nn.Module):
    """Features (B, T, F) to the `outputs` (B, T, O) of each step, from that step and earlier ones."""

    def __init__(self, outputs: int = IPN_HEADS.size) -> None:
        super().__init__()
        shapes = layer_shapes(outputs)
        self.layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items() if name != "gates"})
        self.memory = nn.LSTM(WIDTH, WIDTH, batch_first=True)

    def forward(self, features: Tensor) -> Tensor:
        layers, steps = self.layers, features.shape[1]
        signal = layers["narrow"](self._dropped(layers["embed"](features).relu()))
        for block, dilation in enumerate(DILATIONS):
            padded = functional.pad(_normalised(signal), (0, 0, (TAPS - 1) * dilation, 0))
            taps = torch.cat([padded[:, tap * dilation : tap * dilation + steps] for tap in range(TAPS)], dim=-1)
            signal = signal + layers[f"mix{block}"](self._dropped(layers[f"look{block}"](taps).relu()))
        signal = _normalised(signal)
        remembered, _ = self.memory(signal)
        logits: Tensor = layers["heads"](self._dropped(torch.cat([signal, remembered], dim=-1)))
        return logits

    def _dropped(self, signal: Tensor) -> Tensor:
        """Drops whole channels of a sequence, since neighbouring steps would fill in single values."""
        return signal * functional.dropout(torch.ones_like(signal[:, :1]), _DROPOUT) if self.training else signal

    def load_affine_layers(self, layers: Mapping[str, NDArray[np.float32]]) -> None:
        """The reverse of `affine_layers`. Layers that are not given stay as they are."""
        state: dict[str, Tensor] = {}
        for name, layer in layers.items():
            weight, bias = torch.tensor(layer[:-1].T), torch.tensor(layer[-1])
            if name == "gates":
                state |= {"memory.weight_ih_l0": weight[:, :WIDTH], "memory.weight_hh_l0": weight[:, WIDTH:]}
                state |= {"memory.bias_ih_l0": bias, "memory.bias_hh_l0": 0 * bias}
            else:
                state |= {f"layers.{name}.weight": weight, f"layers.{name}.bias": bias}
        self.load_state_dict(state, strict=False)

    def affine_layers(self) -> dict[str, NDArray[np.float32]]:
        """Each layer as (inputs + 1, outputs), with the bias in the last row."""
        state = {name: tensor.float().cpu().numpy() for name, tensor in self.state_dict().items()}
        state["layers.gates.weight"] = np.hstack([state["memory.weight_ih_l0"], state["memory.weight_hh_l0"]])
        state["layers.gates.bias"] = state["memory.bias_ih_l0"] + state["memory.bias_hh_l0"]
        return {name: np.vstack([state[f"layers.{name}.weight"].T, state[f"layers.{name}.bias"]]) for name in LAYERS}


def _normalised(signal: Tensor) -> Tensor:
    return functional.layer_norm(signal, (WIDTH,), eps=NORM_EPSILON)
