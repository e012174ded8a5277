"""C3D (Tran and others, 2015), as the IPN Hand paper has it. Layers are named as in the official checkpoints."""

import math

from torch import Tensor, nn
from torch.nn import functional

_GROUPS = ((64,), (128,), (256, 256), (512, 512), (512, 512))
# What 32 frames of 112x112 come down to. Other sizes are pooled to it.
_LAST_SHAPE = (2, 3, 3)
_HIDDEN = 2048


class C3d(nn.Module):
    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        for number, widths in enumerate(_GROUPS, 1):
            group = nn.Sequential()
            for width in widths:
                group.extend([nn.Conv3d(channels, width, 3, padding=1), nn.ReLU()])
                channels = width
            self.add_module(f"group{number}", group)
        self.fc1, self.fc2 = (
            nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.ReLU(), nn.Dropout())
            for inputs in (channels * math.prod(_LAST_SHAPE), _HIDDEN)
        )
        self.fc = nn.Sequential(nn.Linear(_HIDDEN, classes))

    def forward(self, clips: Tensor) -> Tensor:
        for number in range(1, len(_GROUPS) + 1):
            clips = self.get_submodule(f"group{number}")(clips)
            clips = functional.max_pool3d(clips, (min(2, number, clips.shape[2]), 2, 2))
        return self.fc(self.fc2(self.fc1(functional.adaptive_avg_pool3d(clips.float(), _LAST_SHAPE).flatten(1))))
