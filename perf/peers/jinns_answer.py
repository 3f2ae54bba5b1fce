"""Trains in jinns, by natural gradient or by self-scaled Broyden, until time is up."""

import itertools
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import jinns
import optax
from answer import Watch, parse_arguments
from equations import Array
from jax.experimental import io_callback
from jax_modes import MODES
from jinns.solver import GetJinnsVariableName
from jinns.validation import AbstractValidationModule

jax.config.update("jax_enable_x64", True)
arguments = parse_arguments()
problem = arguments.problem
watch = Watch(arguments)


class Equation(jinns.loss.PDENonStatio):  # type: ignore[misc]
    def equation(self, t_x: Array, u: Any, params: Any) -> Array:
        along_t, along_x = jnp.eye(2)
        found = MODES[arguments.mode](
            lambda at: u(at, params), t_x, along_x, along_t, problem.order
        )
        return problem.residual(jnp, *found)


class Ends(jinns.loss.BoundaryConditionAbstract):  # type: ignore[misc]
    def equation_u(self, ends: Array, u: Any, params: Any) -> tuple[Array, ...]:
        return tuple(u(t_x, params) for t_x in ends.T)

    def equation_f(self, ends: Array, params: Any, gridify: bool = False) -> tuple[Array, ...]:
        return tuple(problem.given(jnp, x, t) for t, x in ends.T)


class Looking(AbstractValidationModule):  # type: ignore[misc]
    look: Callable[[Any], None] = eqx.field(static=True)
    call_every: int = eqx.field(kw_only=True)

    def __call__(self, params: Any) -> tuple[Any, bool, Array, bool]:
        io_callback(self.look, None, params)
        return self, False, jnp.array(0.0), False


# jinns tells these two by their names.
def callback_value(params: Any, batch: Any, loss: Any) -> Array:
    return loss.evaluate(params, batch)[0]


def callback_gradient(params: Any, batch: Any, loss: Any) -> Array:
    return jax.grad(lambda each: loss.evaluate(each, batch)[0])(params)


def optimizer_options() -> dict[str, Any]:
    if arguments.optimizer == "natural":
        search = optax.scale_by_backtracking_linesearch(max_backtracking_steps=15)
        return {
            "optimizer": jinns.optimizers.vanilla_ngd(gram_reg=arguments.damping, linesearch=search)
        }
    names = {"value": "train_loss_value", "grad_pt": "grads", "batch": "batch", "loss": "loss"}
    extras = {key: GetJinnsVariableName(name) for key, name in names.items()}
    return {
        "optimizer": jinns.optimizers.scale_by_SSBroyden_family(),
        "extra_optax_args_and_kwargs": {
            **extras,
            "value_fn": callback_value,
            "grad_fn": callback_gradient,
        },
    }


def main() -> None:
    widths = [2 + problem.is_periodic, *arguments.hidden, problem.components]
    layers = [((eqx.nn.Linear, *pair), (jnp.tanh,)) for pair in itertools.pairwise(widths)]
    network, weights = jinns.nn.PINN_MLP.create(
        key=jax.random.key(0),
        eqx_list=tuple(itertools.chain(*layers))[:-1],
        eq_type="PDENonStatio",
        input_transform=lambda t_x, _: problem.inputs(jnp, t_x[1], t_x[0]),
    )
    params = jinns.parameters.Params(nn_params=weights, eq_params={})
    data = jinns.data.CubicMeshPDENonStatio(
        key=jax.random.key(1),
        n=arguments.points,
        ni=256,
        nb=None if problem.is_periodic else 128,
        dim=1,
        min_pts=problem.x[:1],
        max_pts=problem.x[1:],
        tmin=problem.t[0],
        tmax=problem.t[1],
    )
    loss = jinns.loss.LossPDENonStatio(
        u=network,
        dynamic_loss=Equation(Tmax=1),
        boundary_condition=None if problem.is_periodic else Ends(),
        initial_condition_fun=lambda x: problem.given(jnp, x[0], problem.t[0]),
        t0=float(problem.t[0]),
        loss_weights=jinns.loss.LossWeightsPDENonStatio(
            dyn_loss=1.0, initial_condition=1.0, boundary_loss=None if problem.is_periodic else 1.0
        ),
        params=params,
    )
    grid = jnp.column_stack([watch.t, watch.x])
    predict = jax.jit(lambda each: jax.vmap(network, (0, None))(grid, each))
    jinns.solve(
        n_iter=20000,  # more than it has time for
        init_params=params,
        data=data,
        loss=loss,
        validation=Looking(lambda each: watch.look(lambda: predict(each)), call_every=1),
        verbose=False,
        **optimizer_options(),
    )


main()
