"""A run as a PyTorch module."""

from typing import Any

import torch

from .trained import TrainedRun


class Module(torch.nn.Module):  # type: ignore[misc]
    """The weights are buffers, so `to` moves them, and they are float64 until it changes them."""

    def __init__(self, run: TrainedRun) -> None:
        super().__init__()
        self.run = run
        for number, stage in enumerate(run.stages):
            for n, layer in enumerate(stage.layers):
                self.register_buffer(f"stage{number}_layer{n}", torch.tensor(layer))

    def layers(self, number: int) -> list[torch.Tensor]:
        count = len(self.run.stages[number].layers)
        return [self.get_buffer(f"stage{number}_layer{n}") for n in range(count)]

    def forward(self, field: str, /, **places: Any) -> torch.Tensor:
        like = self.layers(0)[0]
        given = self.run.in_order(places)
        rows = torch.broadcast_tensors(
            *(torch.as_tensor(each, dtype=like.dtype, device=like.device) for each in given)
        )
        points = torch.stack(rows).reshape(len(rows), -1)
        plain = points.detach().cpu().numpy()
        return self.run.forward(torch, field, points, plain, self.layers).reshape(rows[0].shape)
