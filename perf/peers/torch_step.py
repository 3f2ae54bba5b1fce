"""One step of Adam in PyTorch, eager or compiled."""

import taylor
import torch
from equations import Array
from step import Given, parse_arguments, report

arguments = parse_arguments()
given = Given.read(arguments)
problem = arguments.problem


def tensor(array: Array) -> Array:
    return torch.from_numpy(array).to(arguments.device)


layers = [(tensor(w).requires_grad_(), tensor(b).requires_grad_()) for w, b in given.layers]
scales = given.scales.tolist()


def equation_loss(points: Array) -> Array:
    stacked = arguments.mode == "stacked"
    found = taylor.derivatives(torch, layers, points, scales, problem.order, stacked)
    return given.interior_weight * problem.residual(torch, *found).square().sum()


def main() -> None:
    chunks = tensor(given.interior).split(arguments.chunk or len(given.interior))
    data, weights, wanted = map(tensor, (given.data, given.data_weights, given.data_values))
    chunk_loss = torch.compile(equation_loss, dynamic=False) if arguments.compile else equation_loss
    adam = torch.optim.Adam([each for layer in layers for each in layer], fused=True)

    def loss_with_gradient() -> Array:
        adam.zero_grad()
        total = (weights * (taylor.values(torch, layers, data) - wanted).square()).sum()
        total.backward()
        for points in chunks:
            loss = chunk_loss(points)
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    def step() -> None:
        loss = loss_with_gradient()
        adam.step()
        loss.item()  # waits for a GPU

    loss = loss_with_gradient().item()
    gradient = [(w.grad.cpu().numpy().copy(), b.grad.cpu().numpy().copy()) for w, b in layers]
    report(loss, gradient, step)


main()
