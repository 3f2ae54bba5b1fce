"""One step of Adam in DeepXDE."""

import deepxde as dde
import numpy as np
import torch
from deepxde_common import equation
from step import Given, parse_arguments, report


def main() -> None:
    arguments = parse_arguments()
    given = Given.read(arguments)
    components = arguments.problem.components
    dde.config.set_default_float(arguments.precision)

    # Its terms are means, so points of equal weight make one term.
    conditions, weights = [], [given.interior_weight * len(given.interior)] * components
    for weight in np.unique(given.data_weights):
        chosen = given.data_weights[:, 0] == weight
        for n in range(components):
            wanted = given.data_values[chosen, n : n + 1]
            conditions.append(dde.icbc.PointSetBC(given.data[chosen], wanted, component=n))
            weights.append(float(weight * chosen.sum()))
    data = dde.data.PDE(
        dde.geometry.Rectangle([-1, -1], [1, 1]),
        equation(arguments.problem, given.scales.tolist()),
        conditions,
        anchors=given.interior,
    )
    network = dde.nn.FNN([2, *(len(biases) for _, biases in given.layers)], "tanh", "zeros")
    for linear, (matrix, biases) in zip(network.linears, given.layers, strict=True):
        linear.load_state_dict({"weight": torch.tensor(matrix.T), "bias": torch.tensor(biases)})
    model = dde.Model(data, network)
    model.compile("adam", lr=1e-3, loss_weights=weights, verbose=0)

    loss = model.outputs_losses_train(data.train_x, None, None)[1].sum()
    loss.backward()
    gradient = [
        (each.weight.grad.T.cpu().numpy().copy(), each.bias.grad.cpu().numpy().copy())
        for each in network.linears
    ]

    def step() -> None:
        model.train_step(data.train_x, None, None)
        network.linears[-1].bias[0].item()  # waits for a GPU

    report(loss.item(), gradient, step)


main()
