"""One stage's ansatz. The forward pass takes NumPy's arrays or PyTorch's, as `xp` says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .files import open_file

Array = NDArray[Any]
WAVE_GAIN = 0.1
ACTIVATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "tanh": lambda xp, z: xp.tanh(z),
    "sin": lambda xp, z: xp.sin(z),
    "cos": lambda xp, z: xp.cos(z),
    "sigmoid": lambda xp, z: (1 + xp.tanh(z / 2)) / 2,
    "swish": lambda xp, z: z * (1 + xp.tanh(z / 2)) / 2,
}


def scaled(values: Any, ends: Array) -> Any:
    return (2 * values - float(ends[0] + ends[1])) / float(ends[1] - ends[0])


def chebyshev(xp: Any, s: Any, highest: int) -> Any:
    """[degree, points], by the recurrence, whose derivatives are finite at the ends too."""
    rows = [xp.ones_like(s), s]
    twice = 2 * s
    while len(rows) <= highest:
        rows.append(twice * rows[-1] - rows[-2])
    return xp.stack(rows)


@dataclass(frozen=True)
class Stage:
    """What is given by axis has the coordinates that are in use: those of space, and then t."""

    edges: list[Array]
    periodic: Array
    degrees: Array  # [terms, axes]
    waves: Array  # [waves, axes]
    ranges: Array  # [parameters, 2]
    activation: str
    layers: list[Array]  # [patches, outputs, inputs + 1]; the last has the amplitudes in it

    @classmethod
    def read(cls, path: Path) -> "Stage":
        with open_file(path) as file:
            network = file["network"]
            edges = [network["edges"][name][()] for name in "xyzt" if name in network["edges"]]
            used = [n for n, each in enumerate(edges) if each[-1] > each[0]]
            count = sum(name.startswith("layer") for name in network)
            layers = [network[f"layer{n + 1}"][()] for n in range(count)]
            layers[-1] *= network["amplitudes"][()][:, None]
            return cls(
                [edges[n] for n in used],
                network["periodic"][()][used],
                network["degrees"][()][:, used].astype(int),
                np.reshape(network.get("waves", []), (-1, len(edges)))[:, used],
                np.reshape(network.get("ranges", []), (-1, 2)),
                network["activation"][0].decode(),
                layers,
            )

    @property
    def shape(self) -> list[int]:
        return [len(edges) - 1 for edges in self.edges]

    def patches_of(self, points: Array) -> Array:
        strips = [
            np.searchsorted(edges[1:-1], row, side="right")
            for edges, row in zip(self.edges, points, strict=False)
        ]
        return np.asarray(np.ravel_multi_index(strips, self.shape, order="F"))

    def forward(self, xp: Any, layers: Sequence[Any], patch: int, points: Any) -> Any:
        """[components, n] at points of one patch, [axes and then parameters, n]."""
        strips = np.unravel_index(patch, self.shape, order="F")
        places = [
            scaled(row, edges[strip : strip + 2])
            for row, edges, strip in zip(points, self.edges, strips, strict=False)
        ]
        *hidden, last = (layer[patch] for layer in layers)
        terms = len(self.degrees)
        result = last[:, -1:]
        if hidden:
            values = xp.stack(self.inputs(xp, places, points))
            for layer in hidden:
                values = ACTIVATIONS[self.activation](xp, layer[:, :-1] @ values + layer[:, -1:])
            result = result + last[:, terms:-1] @ values
        if terms:
            result = result + self.series(xp, last[:, :terms], places)
        return result

    @cached_property
    def factored(self) -> tuple[Array, Array]:
        """The different degrees in space; and [degrees in time, those], each one's term.

        Where there is no such term, it has the number after the last.
        """
        in_time = self.degrees[:, -1]
        in_space, which = np.unique(self.degrees[:, :-1], axis=0, return_inverse=True)
        terms = np.full((in_time.max(initial=0) + 1, len(in_space)), len(self.degrees))
        terms[in_time, which] = np.arange(len(self.degrees))
        return in_space, terms

    @property
    def width(self) -> int:
        """The most numbers that the forward pass holds for a point, in one array."""
        sides = [side for layer in self.layers[:-1] for side in layer.shape[1:]]
        return int(max(1, *self.factored[1].shape, *sides))

    def series(self, xp: Any, coefficients: Any, places: list[Any]) -> Any:
        """Summed over space first, so that no array has a row for each term."""
        in_space, terms = self.factored
        *space, time = places
        basis = xp.ones_like(time)[None]
        for place, degrees in zip(space, in_space.T, strict=True):
            basis = basis * chebyshev(xp, place, degrees.max())[degrees]
        padded = xp.concatenate([coefficients, 0 * coefficients[:, :1]], 1)
        in_time = chebyshev(xp, time, len(terms) - 1)[: len(terms)]
        return (padded[:, terms] @ basis * in_time).sum(1)

    def inputs(self, xp: Any, places: list[Any], points: Any) -> list[Any]:
        rows = []
        for place, is_periodic in zip(places, self.periodic, strict=True):
            rows += [xp.cos(np.pi * place), xp.sin(np.pi * place)] if is_periodic else [place]
        for wave in self.waves:
            phase = sum(float(k) * row for k, row in zip(wave, points, strict=False))
            rows += [WAVE_GAIN * xp.cos(phase), WAVE_GAIN * xp.sin(phase)]
        return [*rows, *map(scaled, points[len(places) :], self.ranges)]
