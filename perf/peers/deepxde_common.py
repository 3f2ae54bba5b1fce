"""A problem's equation as DeepXDE takes it, on its PyTorch backend."""

from collections.abc import Callable, Sequence

import deepxde as dde
import torch
from equations import Array, Problem


def equation(problem: Problem, scales: Sequence[float]) -> Callable[[Array, Array], list[Array]]:
    """`scales` turn derivatives by the network's inputs into those by x and t."""

    def along(axis: int, values: Array, points: Array) -> Array:
        parts = [dde.grad.jacobian(values, points, i, axis) for i in range(problem.components)]
        return scales[axis] * torch.cat(parts, 1)

    def residuals(points: Array, values: Array) -> list[Array]:
        u = [values]
        for _ in range(problem.order):
            u.append(along(0, u[-1], points))
        return list(problem.residual(torch, u, along(1, values, points)).split(1, dim=1))

    return residuals
