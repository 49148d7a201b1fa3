"""The transition of `State.update_space`: continue the search in another space."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.detection_state import DetectionState
from asktell_dmo.kernel.environment import EnvironmentState, WarmStart
from asktell_dmo.kernel.model_interface import ModelBasedOptimizer
from asktell_dmo.kernel.model_state import ModelState
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.values.conversion import SpaceConversion, select_columns
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.history import Environment
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.population import Population
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space
from asktell_dmo.values.tables import check_known_names, get_table, update_vector
from asktell_dmo.values.validation import check_floats, make_argument_error


def make_conversion(
    old: Space, new: Space, default_values: Any, context: Any, current_context: Floats
) -> SpaceConversion:
    """Validate `default_values`. A variable without one had its valid value nearest to 0."""
    defaults = {} if default_values is None else default_values
    if not isinstance(defaults, Mapping):
        raise make_argument_error("default_values", "a mapping by name", default_values)
    check_known_names("default_values", defaults, new.variables + new.context)
    default_x = np.zeros(new.n_variables).clip(new.lower, new.upper)
    for name, labels in new.columns.labels.items():
        default_x[new.variables.index(name)] = labels.index(min(labels, key=repr))
    given_x = {name: defaults[name] for name in new.variables if name in defaults}
    x = update_vector("default_values", given_x, new.variables, default_x, new.columns.labels)
    table = get_table(context, new.context)
    if table is None:
        table = dict(zip(new.context, np.ravel([] if context is None else context), strict=False))
    known_names = (old.context or new.context)[: len(current_context)]
    values = {**dict.fromkeys(known_names, 0.0), **table, **defaults}
    for name in new.context:
        if name not in values and (len(current_context) or values.keys() & set(new.context)):
            raise ArgumentError(f"default_values: expected a value for the new context {name!r}")
    default_context = check_floats("default_values", [values.get(n, 0.0) for n in new.context])
    if not np.isfinite([*x, *default_context]).all():
        raise make_argument_error("default_values", "finite numbers", default_values)
    return SpaceConversion(old, new, np.array(x), default_context)


def convert_domain(domain: Domain, new: Space, has_linear: bool) -> Domain:
    """Return the domain of `new`, with the limits that changes have set on unchanged variables."""
    old, lower, upper = domain.space, new.lower.copy(), new.upper.copy()
    old_indices = {name: index for index, name in enumerate(old.variables)}
    for index, name in enumerate(new.variables):
        old_index = old_indices.get(name)
        if old_index is not None and _get_definition(old, old_index) == _get_definition(new, index):
            lower[index], upper[index] = domain.lower[old_index], domain.upper[old_index]
    linear = domain.linear
    if has_linear or linear is None or linear == old.linear or new.linear not in (None, old.linear):
        return Domain(new, lower, upper, new.linear)
    for index in np.flatnonzero(linear.A.any(axis=0)).tolist():
        if old.variables[index] not in new.variables:
            raise ArgumentError(
                f"linear: expected new constraints, since the current ones have a term in the "
                f"removed variable {old.variables[index]!r}"
            )
    matrix = select_columns(linear.A, old.variables, new.variables, 0.0)
    return Domain(new, lower, upper, LinearConstraints(matrix, linear.lb, linear.ub))


def switch_space(
    kernel: KernelState, conversion: SpaceConversion, domain: Domain, scene: Scene, time: object
) -> KernelState:
    """End the current environment, and start that of `scene` with the converted knowledge."""
    ended = kernel.start_environment(kernel.environment.scene, kernel.trials.get_results())
    rng, optimizer = ended.make_generator(), kernel.algorithm.optimizer
    past = tuple(
        _convert_environment(environment, conversion, rng)
        for environment in ended.environment.warm_start.past
    )
    model = attrs.evolve(ended.model, late_batches=())
    if isinstance(optimizer, ModelBasedOptimizer):
        memo = optimizer.convert_model(model.memo, conversion) or (
            ModelState.from_history(EnvironmentState.create(scene, WarmStart(past)), optimizer).memo
        )
        model = attrs.evolve(model, memo=memo)
    if past:
        past = (*past[:-1], _vary_new_variables(past[-1], conversion, scene, rng))
    suggested_x = scene.repair(_convert_points(ended.suggestions.x, conversion, rng))
    state = KernelState(
        kernel.algorithm,
        kernel.seed,
        ended.rng_counter + 1,
        EnvironmentState.create(scene, WarmStart(past)),
        DetectionState(ended.trials.next_id),
        ended.trials,
        Queue.empty(scene),
        Queue.empty(scene),
        model,
        _convert_preference(kernel.preference, conversion),
        has_datetimes=kernel.has_datetimes,
    )
    return state.replace_domain(domain, time).add_suggestions(suggested_x)


def _get_definition(space: Space, index: int) -> tuple[object, ...]:
    labels = space.columns.labels.get(space.variables[index])
    return space.lower[index], space.upper[index], labels


def _convert_points(z: Floats, conversion: SpaceConversion, rng: Generator) -> Floats:
    """Return new search coordinates, with a random label in place of a removed one."""
    space, x = conversion.new, conversion.convert_points(z)
    x = np.where(np.isnan(x), np.floor(rng.random(x.shape) * (space.upper + 1)), x)
    return space.encode_points(x.clip(space.lower, space.upper))


def _convert_environment(
    environment: Environment, conversion: SpaceConversion, rng: Generator
) -> Environment:
    space = conversion.new.search_space

    def convert_solutions(solutions: Population) -> Population:
        outputs = space.split_outputs(conversion.convert_outputs(solutions.outputs))
        f, g, h = map(np.ascontiguousarray, outputs)
        return attrs.evolve(
            solutions, x=_convert_points(solutions.x, conversion, rng), f=f, g=g, h=h
        )

    unshifted, context = environment.unshifted, environment.context
    return attrs.evolve(
        environment,
        context=conversion.convert_contexts(context[None])[0] if len(context) else context,
        lower=space.lower,
        upper=space.upper,
        population=convert_solutions(environment.population),
        sample=convert_solutions(environment.sample),
        inherited=_convert_points(environment.inherited, conversion, rng),
        published={name: convert_solutions(p) for name, p in environment.published.items()},
        unshifted=None if unshifted is None else _convert_points(unshifted, conversion, rng),
    )


def _vary_new_variables(
    environment: Environment, conversion: SpaceConversion, scene: Scene, rng: Generator
) -> Environment:
    """Resample the new variables of every second solution: a crossover cannot vary a constant."""
    old, new = conversion.old, conversion.new
    is_new = ~np.isin(new.variables, old.variables)
    is_new = is_new[new.transform.owners] if new.types else is_new
    x = environment.population.x.copy()
    samples = attrs.evolve(scene, linear=None).uniform(len(x[1::2]), rng)
    x[1::2] = np.where(is_new, samples, x[1::2])
    return attrs.evolve(environment, population=attrs.evolve(environment.population, x=x))


def _convert_preference(preference: Preference, conversion: SpaceConversion) -> Preference:
    old, new = conversion.old, conversion.new
    names = (old.objectives, new.objectives)
    # A limit means the opposite once its objective changes direction, so it is dropped.
    is_same = select_columns(old.signs[None], *names, 0.0)[0] == new.signs
    limits = select_columns(preference.upper_limits[None], *names, np.inf)[0]
    weights = preference.weights
    weights = np.zeros(1) if weights is None else select_columns(weights[None], *names, 0.0)[0]
    return Preference(weights if weights.any() else None, np.where(is_same, limits, np.inf))
