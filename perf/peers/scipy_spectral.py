"""The droplet equations by our method on SciPy's FFT, at the resolution that we chose."""

import argparse
import json
import time

import h5py
import numpy as np
import scipy.fft
from equations import Array, droplets_start

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", help="from tppinn-probe")
parser.add_argument("--workers", type=int, default=1)
arguments = parser.parse_args()


def start_1d(x: Array, k: Array) -> tuple[Array, Array, float]:
    """The state, the squared wavenumbers and the horizon of configs/droplet/collision-slow.toml."""
    return droplets_start(np, x, 0).view(complex)[:, 0], k**2, 90


def start_2d(x: Array, k: Array) -> tuple[Array, Array, float]:
    """Those of perf/collision-2d.toml."""
    blobs = (s * 0.5j * x - ((x + 5 * s) ** 2 + (x[:, None] - s) ** 2) / 8 for s in (1, -1))
    return 0.8 * sum(map(np.exp, blobs)), k**2 + k[:, None] ** 2, 10


def start_3d(x: Array, k: Array) -> tuple[Array, Array, float]:
    """Those of perf/collision-3d.toml."""
    plane, squares, _ = start_2d(x, k)
    return plane * np.exp(-(x**2) / 8)[:, None, None], squares + (k**2)[:, None, None], 1


def rest(modes: Array) -> Array:
    """The nonlinear term's transform, but for a factor -i. It spoils `modes`."""
    forward, inverse = (
        (scipy.fft.fft, scipy.fft.ifft) if modes.ndim == 1 else (scipy.fft.fftn, scipy.fft.ifftn)
    )
    psi = inverse(modes, overwrite_x=True, workers=arguments.workers)
    size = np.abs(psi)
    if modes.ndim == 1:
        size *= size - 1
    elif modes.ndim == 3:
        factor = 2.5 * size
        factor -= 3
        size *= size
        size *= factor
    else:
        size *= size
        size *= np.log(size + 1e-300)
    psi *= size
    return forward(psi, overwrite_x=True, workers=arguments.workers)


def phis(z: Array) -> list[Array]:
    """exp and the first three phi functions, by their series where the quotients would cancel."""
    is_small = np.abs(z) < 0.5
    found = [np.exp(z)]
    for n, factorial in ((1, 1), (2, 1), (3, 2)):
        series = np.polyval(1 / np.cumprod(np.arange(1.0, 18))[n - 1 :][::-1], z)
        quotient = (found[-1] - 1 / factorial) / np.where(is_small, 1, z)
        found.append(np.where(is_small, series, quotient))
    return found


def solve(
    half_width: float, points: int, steps: int, is_lawson: bool, shape: tuple[int, ...]
) -> Array:
    times, nz, ny, nx = shape
    x = np.linspace(-half_width, half_width, points, endpoint=False)
    k = 2 * np.pi * scipy.fft.fftfreq(points, x[1] - x[0])
    psi, squares, horizon = (start_1d if ny == 1 else start_2d if nz == 1 else start_3d)(x, k)
    h = horizon / steps
    (half, half1, *_), (whole, p1, p2, p3) = phis(-0.25j * h * squares), phis(-0.5j * h * squares)
    if is_lawson:
        tableau = half / 2, 1 / 2, 0, half, whole / 6, half / 3, 1 / 6
    else:
        last = p1 - 3 * p2 + 4 * p3, 2 * p2 - 4 * p3, 4 * p3 - p2
        tableau = half1 / 2, half1 / 2, half1 * (half - 1) / 2, half1, *last
    a21, a32, a41, a43, b1, b23, b4 = (-1j * h * each for each in tableau)

    modes = scipy.fft.fftn(psi, workers=arguments.workers)
    every = (slice(None, None, points // nx),) * psi.ndim
    kept = [psi[every]]
    for step in range(1, steps + 1):
        half_way, all_the_way = half * modes, whole * modes
        n1 = rest(modes)
        n2 = rest(a21 * n1 + half_way)
        n3 = rest(a32 * n2 + half_way)
        n4 = rest(a43 * n3 + all_the_way if is_lawson else a41 * n1 + a43 * n3 + all_the_way)
        n2 += n3
        modes = all_the_way
        for factor, term in ((b1, n1), (b23, n2), (b4, n4)):
            term *= factor
            modes += term
        if step % (steps // (times - 1)) == 0:
            kept.append(scipy.fft.ifftn(modes, workers=arguments.workers)[every].copy())
    return np.reshape(kept, shape)


def main() -> None:
    with h5py.File(arguments.file) as file:
        points, steps, is_lawson = (int(file[name][0]) for name in ("points", "steps", "is_lawson"))
        half_width = file["half_width"][0]
        ours = file["answer"][0] + 1j * file["answer"][1]
    start = time.perf_counter()
    answer = solve(half_width, points, steps, bool(is_lawson), ours.shape)
    seconds = time.perf_counter() - start
    difference = np.linalg.norm(answer - ours) / np.linalg.norm(ours)
    print(json.dumps({"seconds": seconds, "difference": difference}))


main()
