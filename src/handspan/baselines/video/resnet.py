"""The 3D residual networks. Layers are named as in the official checkpoints."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Design:
    stem: int
    blocks: tuple[int, int, int, int]
    inner: int
    outer: int
    """The first stage's widths, inside a block and between blocks. Each later stage doubles them."""
    groups: int = 1
    learned_shortcuts: bool = True
    """Without them, a shortcut is subsampled and padded with zeros."""


DESIGNS = {
    "reslight10": Design(16, (1, 1, 1, 1), 16, 16, learned_shortcuts=False),
    "resnet50": Design(64, (3, 4, 6, 3), 64, 256),
    "resnext101": Design(64, (3, 4, 23, 3), 128, 256, groups=32),
}


class ResNet(nn.Module):
    def __init__(self, design: Design, classes: int, channels: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(channels, design.stem, 7, (1, 2, 2), 3, bias=False)
        self.bn1, width = nn.BatchNorm3d(design.stem), design.stem
        for stage, count in enumerate(design.blocks):
            inner, outer = design.inner << stage, design.outer << stage
            blocks = [_Block(design, width, inner, outer, 2 if stage else 1)]
            blocks += [_Block(design, outer, inner, outer, 1) for _ in range(count - 1)]
            self.add_module(f"layer{stage + 1}", nn.Sequential(*blocks))
            width = outer
        self.fc = nn.Linear(width, classes)

    def forward(self, clips: Tensor) -> Tensor:
        state = functional.max_pool3d(self.bn1(self.conv1(clips)).relu(), 3, 2, 1)
        for stage in range(1, 5):
            state = self.get_submodule(f"layer{stage}")(state)
        return self.fc(state.mean(dim=(2, 3, 4)))


class _Block(nn.Module):
    """Two 3x3x3 convolutions, or a bottleneck if it is narrower inside."""

    def __init__(self, design: Design, inputs: int, inner: int, outputs: int, stride: int) -> None:
        super().__init__()
        plain = [(inputs, inner, 3, stride, 1), (inner, outputs, 3, 1, 1)]
        bottleneck = [(inputs, inner, 1, 1, 1), (inner, inner, 3, stride, design.groups), (inner, outputs, 1, 1, 1)]
        plan = plain if inner == outputs else bottleneck
        for number, (before, after, kernel, step, groups) in enumerate(plan, 1):
            self.add_module(
                f"conv{number}", nn.Conv3d(before, after, kernel, step, kernel // 2, groups=groups, bias=False)
            )
            self.add_module(f"bn{number}", last := nn.BatchNorm3d(after))
        # Each block starts near the identity, which lets the deep networks learn without pretraining.
        nn.init.constant_(last.weight, 0.1)
        self._depth, self._stride, self._added, self.downsample = len(plan), stride, outputs - inputs, None
        if design.learned_shortcuts and (self._added or stride > 1):
            self.downsample = nn.Sequential(nn.Conv3d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm3d(outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        state, step = inputs, self._stride
        for number in range(1, self._depth + 1):
            state = self.get_submodule(f"conv{number}")(state.relu() if number > 1 else state)
            state = self.get_submodule(f"bn{number}")(state)
        if self.downsample:
            inputs = self.downsample(inputs)
        elif self._added:
            inputs = functional.pad(inputs[:, :, ::step, ::step, ::step], (0, 0, 0, 0, 0, 0, 0, self._added))
        return (state + inputs).relu()
