"""The training loop that both quick networks share."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn


def convolution(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1), spread: int = 1
) -> nn.Module:
    """Return one layer. Its normalisation is folded into its weights when it is saved."""
    padding = ((kernel[0] - 1) // 2 * spread, (kernel[1] - 1) // 2 * spread)
    weights = nn.Conv2d(inputs, outputs, kernel, stride, padding, spread, bias=False)
    return nn.Sequential(weights, nn.BatchNorm2d(outputs), nn.ReLU())


class Residual(nn.Sequential):
    """Layers whose result is added to their input."""

    def forward(self, given: torch.Tensor) -> torch.Tensor:
        """Run the layers."""
        added: torch.Tensor = super().forward(given)
        return given + added


def fit(network: nn.Module, steps: int, next_loss: Callable[[], torch.Tensor]) -> None:
    """Train, and print the loss now and then."""
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 5e-3, total_steps=steps, pct_start=0.1)
    total = 0.0
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16):
            loss = next_loss()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimizer.step()
        schedule.step()
        total += loss.item()
        if step % 500 == 0:
            print(f"step {step:,} of {steps:,}: loss {total / 500:.4f}", flush=True)
            total = 0


def save(network: nn.Module, target: Path, free: dict[int, str]) -> None:
    """Write a network that takes one grey picture, of which the sides in `free` may have any length."""
    example = (torch.zeros(1, 1, 32, 64),)
    torch.onnx.export(network.eval(), example, target, input_names=["x"], dynamic_axes={"x": free}, dynamo=False)
