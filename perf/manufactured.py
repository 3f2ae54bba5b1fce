"""Random problems with known solutions. A seed gives a config, and the fields that solve it.

A solution is drawn first, and the equation gets the source that makes it one. Everything is written
in the problem's own units, s, r and tau, and then put into physical ones.
"""

import math
import random
from dataclasses import dataclass, field

# The left sides, in the problem's own units. `D(u, n)` stands for the nth derivative along the
# first axis, `Dt` for one in time, and `Lap` for the Laplacian.
FAMILIES = {
    "heat": ["Dt(u, 1) - {k}*Lap(u) + {c}*D(u, 1)"],
    "conduction": ["Dt(u, 1) - {k}*(D((1.5 + sin(2*pi*{s}))*D(u, 1), 1) + Lap(u))"],
    "reaction": ["Dt(u, 1) - {k}*Lap(u) + u^3 + u/2"],
    "burgers": ["Dt(u, 1) + u*D(u, 1)/4 - (0.02 + {k})*Lap(u)"],
    "advection": ["Dt(u, 1) + {c}*(1.5 + cos(2*pi*{s}))*D(u, 1)"],
    "wave": ["Dt(u, 2) - {c}^2*Lap(u) + {k}*u"],
    "acoustics": ["Dt(u, 1) + {c}*D(v, 1)", "Dt(v, 1) + {c}*D(u, 1)"],
    "schrodinger": ["i*Dt(u, 1) + {k}*Lap(u) - abs(u)^2*u/4"],
    "dispersion": ["Dt(u, 1) + {c}*D(u, 1) + {k}/20*D(u, 3)"],
    "beam": ["Dt(u, 2) + {k}/20*D(u, 4)"],
    "stiff": ["Dt(u, 1) - {k}*Lap(u) + v", "Dt(v, 1) + {stiffness}*(v - u) - {k}*Lap(v)"],
    "unstable": ["Dt(u, 1) - {k}*Lap(u) - {growth}*u"],
    "potential": ["Dt(u, 1) - {k}*Lap(u) + v", "u + Lap(v)/10 - v"],
}
IN_A_PLANE = ("heat", "conduction", "reaction", "wave", "schrodinger", "stiff", "unstable")
WITH_OFFSETS = ("heat", "conduction", "advection", "acoustics", "beam")


@dataclass
class Problem:
    seed: int
    family: str
    kind: str
    dimensions: int
    walls: str
    motion: str
    tolerance: float
    horizon: float  # in the problem's own time
    config: str = ""
    # By field, as expressions of x, y and t that NumPy can evaluate too.
    solutions: dict[str, str] = field(default_factory=dict)
    box: dict[str, tuple[float, float]] = field(default_factory=dict)


def decades(chance: random.Random, lowest: float, highest: float) -> float:
    return float(f"{10 ** chance.uniform(lowest, highest):.3g}")


def draw_outline(seed: int, chance: random.Random) -> Problem:
    """Networks and planes get the looser tolerances and shorter horizons, which they can afford."""
    family = chance.choice(list(FAMILIES))
    kind = "mlp" if chance.random() < 0.1 else "chebyshev"
    is_plane = kind != "mlp" and family in IN_A_PLANE and chance.random() < 0.25
    digits = 3.5 if kind == "mlp" else 5 if is_plane else 8
    motion = chance.choice(["standing", "travelling", "from rest", "settling", "settling"])
    longest = 0.5 if kind == "mlp" else 1 if is_plane else 1.7
    if motion == "settling" and family != "unstable":
        longest = 2 if kind == "mlp" else 4
    walls = chance.choice(["periodic", "dirichlet", "neumann", "robin"])
    tolerance, horizon = decades(chance, -digits, -2), decades(chance, -1, longest)
    return Problem(seed, family, kind, 1 + is_plane, walls, motion, tolerance, horizon)


def draw_shape(chance: random.Random, problem: Problem, place: str, moving: str) -> str:
    """A wave, a hump or a front along one axis, whose argument is shifted by `moving`."""
    phase = f"(2*pi*({place} - {moving}) + {chance.uniform(0, 6):.3f})"
    shapes = [
        f"sin({chance.randint(1, 3)}*{phase})",
        f"exp({chance.uniform(1, 6):.2f}*(cos({phase}) - 1))",
    ]
    if problem.walls != "periodic":
        steepness = chance.uniform(2, 20 if problem.dimensions == 1 else 6)
        shapes.append(f"tanh({steepness:.2f}*({place} - {chance.random():.2f} - sin({moving})/2))")
    return chance.choice(shapes)


def draw_solution(chance: random.Random, problem: Problem, own: dict[str, str]) -> str:
    tau = own["t"]
    rate = f"{chance.uniform(0.5, 2):.2f}*{tau}"
    envelopes = {
        "standing": [f"cos({rate} + {chance.uniform(0, 6):.2f})", f"(1 + sin({rate})/2)"],
        "travelling": ["1"],
        "from rest": [f"(1 - exp(-({rate})^2))", f"sin({rate})^2"],
        "settling": [f"(1 - exp(-{rate}))", f"exp(-{rate})", f"(1 + cos(2*{rate})*exp(-{rate}/2))"],
    }[problem.motion]
    terms = []
    for weight in (1, decades(chance, -3, 0)):
        moving = f"{chance.uniform(-0.3, 0.3):.2f}*{tau}" if problem.motion == "travelling" else "0"
        shapes = [draw_shape(chance, problem, own[axis], moving) for axis in own if axis != "t"]
        terms.append("*".join([str(weight), chance.choice(envelopes), *shapes]))
    return " + ".join(terms)


def conditions(problem: Problem, axis: str, end: str, fields: list[str]) -> list[str]:
    """The left sides of those that determine the solution."""
    slope = "D({}, 1)" if axis == "x" else "Dy({}, 1)"
    inward = "-" if end == "lower" else "+"
    second_order = {
        "dirichlet": "{0}",
        "neumann": slope,
        "robin": f"{{0}} {inward} {slope.format('{0}')}",
    }
    return {
        "advection": ["u"] if end == "lower" else [],
        "acoustics": {
            "dirichlet": ["u"],
            "neumann": ["v"],
            "robin": ["u + v" if end == "lower" else "u - v"],
        }[problem.walls],
        "dispersion": ["u"] if end == "lower" else ["u", "D(u, 1)"],
        "beam": ["u", "D(u, 1)"] if problem.walls == "neumann" else ["u", "D(u, 2)"],
    }.get(problem.family, [second_order[problem.walls].format(name) for name in fields])


def draw(seed: int) -> Problem:
    chance = random.Random(seed)
    problem = draw_outline(seed, chance)
    axes = "xy"[: problem.dimensions]
    is_scaled = chance.random() < 0.7
    length, time = (decades(chance, -9, 9) if is_scaled else 1.0 for _ in range(2))
    start = chance.choice([0, 0, -0.5]) * length
    problem.box = {axis: (start, start + length) for axis in axes} | {
        "t": (0, problem.horizon * time)
    }
    own = {axis: f"(({axis} - {start!r})/{length!r})" for axis in axes} | {"t": f"(t/{time!r})"}

    equations = FAMILIES[problem.family]
    names = ["u", "v"][: len(equations)]
    is_complex = problem.family == "schrodinger"
    functions = {
        "D(f, n)": f"{length!r}^n*diff(f, x, n)",
        "Dt(f, n)": f"{time!r}^n*diff(f, t, n)",
        "Lap(f)": f"{length!r}^2*laplacian(f)",
    }
    if "y" in axes:
        functions["Dy(f, n)"] = f"{length!r}^n*diff(f, y, n)"
    in_units, exact = [], []
    for name in names:
        size = decades(chance, -9, 9) if is_scaled else 1.0
        rides = (
            problem.family in WITH_OFFSETS and problem.tolerance > 1e-6 and chance.random() < 0.3
        )
        offset = decades(chance, 1, 4) * size if rides else 0
        shape = draw_solution(chance, problem, own)
        if is_complex:
            shape = f"{shape} + i*({draw_solution(chance, problem, own)})"
        problem.solutions[name.upper()] = f"{offset!r} + {size!r}*({shape})"
        in_units.append(f"({name.upper()} - {offset!r})/{size!r}")
        exact.append(shape)

    values = {
        "k": decades(chance, -2.5, -0.5),
        "c": decades(chance, -1, 0),
        "stiffness": decades(chance, 2, 6),
        "growth": round(chance.uniform(1, 8) / max(problem.horizon, 1), 4),
        "s": own["x"],
    }

    def balanced(side: str) -> str:
        """An equation that the solution meets."""
        name = f"side{len(functions)}"
        functions[f"{name}({', '.join(names)})"] = side.format(**values)
        return f"{name}({', '.join(in_units)}) = {name}({', '.join(exact)})"

    lines = [
        f"domain.{axis} = [{lower!r}, {upper!r}]" for axis, (lower, upper) in problem.box.items()
    ]
    lines.append(f"pde.equations = {[balanced(side) for side in equations]}")
    for name, solution in problem.solutions.items():
        lines.append(f"pde.fields.{name} = '{'complex' if is_complex else 'real'}'")
        if problem.family != "potential" or name == "U":
            lines.append(f"initial.{name} = '{solution}'")
        if problem.family in ("wave", "beam"):
            lines.append(f"initial.{name}_t = 'diff({solution}, t)'")
    for axis in axes:
        if problem.walls == "periodic":
            lines.append(f"boundary.{axis}.periodic = true")
            continue
        for end in ("lower", "upper"):
            sides = conditions(problem, axis, end, names)
            lines.append(f"boundary.{axis}.{end} = {[balanced(side) for side in sides]}")
    lines += [f"functions.'{head}' = '{body}'" for head, body in functions.items()]
    lines += [f"output.points.{axis} = {math.ceil(128 / len(axes) ** 2)}" for axis in axes]
    lines += [
        "output.points.t = 101",
        "reference.kind = 'none'",
        f"network.kind = '{problem.kind}'",
    ]
    problem.config = "\n".join([*lines, f"training.tolerance = {problem.tolerance}\n"])
    return problem
