"""Trains in DeepXDE, with Adam and then L-BFGS, until time is up."""

import deepxde as dde
import numpy as np
import torch
from answer import Watch, parse_arguments
from deepxde_common import equation

ADAM_SHARE = 0.15  # of the time


def main() -> None:
    arguments = parse_arguments()
    problem = arguments.problem
    dde.config.set_default_float("float64")
    dde.config.set_random_seed(0)
    watch = Watch(arguments)

    region = dde.geometry.GeometryXTime(
        dde.geometry.Interval(*problem.x), dde.geometry.TimeDomain(*problem.t)
    )
    x = np.linspace(problem.x[0], problem.x[1], 256)
    start = np.column_stack([x, np.full_like(x, problem.t[0])])
    conditions = [
        dde.icbc.PointSetBC(start, problem.given(np, *start.T)[:, n : n + 1], component=n)
        for n in range(problem.components)
    ]
    if not problem.is_periodic:
        ends = np.array(
            [(end, t) for end in problem.x for t in np.linspace(problem.t[0], problem.t[1], 64)]
        )
        conditions.append(dde.icbc.PointSetBC(ends, problem.given(np, *ends.T)))
    data = dde.data.TimePDE(region, equation(problem, (1, 1)), conditions, arguments.points)
    widths = [2 + problem.is_periodic, *arguments.hidden, problem.components]
    network = dde.nn.FNN(widths, "tanh", "Glorot normal")
    network.apply_feature_transform(lambda at: problem.inputs(torch, at[:, 0], at[:, 1]))
    model = dde.Model(data, network)
    grid = np.column_stack([watch.x, watch.t])

    def train_until(seconds: float) -> None:
        while watch.next_look < seconds:
            model.train_step(data.train_x, None, None)
            watch.look(lambda: model.predict(grid))

    model.compile("adam", lr=3e-3, verbose=0)
    train_until(ADAM_SHARE * arguments.seconds)
    dde.optimizers.LBFGS_options.update(maxcor=50, gtol=0, iter_per_step=25, fun_per_step=50)
    model.compile("L-BFGS", verbose=0)
    train_until(np.inf)


main()
