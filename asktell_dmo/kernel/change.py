"""Apply the arguments of a change: build the next `Scene`, and transform the history."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.values.domain import Domain
from asktell_dmo.values.history import Environment
from asktell_dmo.values.linear import check_linear
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import MAX_CONTEXT_SIZE, Space
from asktell_dmo.values.tables import update_vector
from asktell_dmo.values.times import check_time
from asktell_dmo.values.validation import (
    check_floats,
    check_matrix,
    make_argument_error,
)

type Carry = Callable[[Floats], ArrayLike]
type NamedVector = ArrayLike | Mapping[str, Any]


def check_context(context: Any, space: Space, current: Floats) -> Floats:
    """Return the context after `current`. None keeps it, and a mapping updates some entries."""
    if context is None:
        return current
    size = len(space.context) or len(current)
    context = update_vector("context", context, space.context, current)
    values = np.atleast_1d(check_floats("context", context))
    if values.ndim > 1 or not np.isfinite(values).all() or len(values) > MAX_CONTEXT_SIZE:
        raise make_argument_error(
            "context", f"a list of at most {MAX_CONTEXT_SIZE:,} finite numbers", context
        )
    if size and len(values) != size:
        reason = "one for each name" if space.context else "as before"
        raise make_argument_error("context", f"{size} values, {reason}", context)
    return values


def make_next_domain(domain: Domain, lower: Any, upper: Any, linear: Any) -> Domain:
    """Return the domain after a change. None keeps a value, and a mapping updates some bounds."""
    space = domain.space
    bounds = (
        current
        if value is None
        else update_vector(argument, value, space.variables, current, space.columns.labels)
        for argument, value, current in (
            ("lower", lower, domain.lower),
            ("upper", upper, domain.upper),
        )
    )
    linear = domain.linear if linear is None else check_linear(linear, space.variables)
    return Domain(space, *space.intersect_bounds(*bounds), linear)


def make_next_scene(scene: Scene, domain: Domain, context: Floats, time: Any = None) -> Scene:
    """Return the scene of `domain` that follows `scene`. By default, `time` increases by 1."""
    time = scene.time + 1 if time is None else check_time(time, minimum=scene.time)
    next_scene = domain.make_scene(scene.size, scene.index + 1, time, context)
    if next_scene.region is not None:
        next_scene.region.check_nonempty()
    return next_scene


def transform_history(
    past: tuple[Environment, ...], suggestions: Floats, carry: Carry, space: Space
) -> tuple[tuple[Environment, ...], Floats]:
    """Apply `carry`, in a single call, to every point of `past` and to `suggestions`."""
    if not callable(carry):
        raise make_argument_error(
            "carry", "a function from a matrix of decision vectors to another", carry
        )
    blocks = [suggestions]
    for environment in past:
        blocks += [environment.inherited, *(p.x for p in _list_populations(environment))]
    old_x = np.concatenate(blocks)
    if not len(old_x):
        return past, suggestions
    new_x = check_matrix(
        "carry's result", carry(space.decode_points(old_x)), space.n_variables, len(old_x)
    )
    if not np.isfinite(new_x).all():
        raise make_argument_error("carry's result", "finite numbers", new_x)
    ends = np.cumsum([len(block) for block in blocks])
    new_z = space.encode_points(new_x.clip(space.lower, space.upper))
    new_blocks = (block.copy() for block in np.split(new_z, ends))
    suggestions, new_past = next(new_blocks), []
    for environment in past:
        inherited, unshifted = next(new_blocks), environment.unshifted
        population, sample, *auxiliary = (
            attrs.evolve(p, x=next(new_blocks)) for p in _list_populations(environment)
        )
        new_past.append(
            attrs.evolve(
                environment,
                population=population,
                sample=sample,
                inherited=inherited,
                published=dict(zip(environment.published, auxiliary, strict=True)),
                unshifted=environment.x if unshifted is None else unshifted,
            )
        )
    return tuple(new_past), suggestions


def _list_populations(environment: Environment) -> list[Population]:
    return [environment.population, environment.sample, *environment.published.values()]
