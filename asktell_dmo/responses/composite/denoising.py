"""The autoencoder predictor, which forecasts the constrained or the unconstrained Pareto set.

The paper learns one Pareto set from the previous one, in two predictable cases that it does not
define. The two cases here, the pairing of solutions and the fallback for small sets are ours.
"""

import numpy as np

from asktell_dmo.numerics.dominance import is_nondominated
from asktell_dmo.numerics.learning.autoencoder import forecast_with_autoencoder
from asktell_dmo.responses._common.history import extract_pareto_set, match_pareto_sets
from asktell_dmo.responses.composite.constraint_shift import AUXILIARY, collect_old_solutions
from asktell_dmo.values.history import Environment, History
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space


def forecast_pareto_set(history: History, corruption: float) -> Floats | None:
    """Return normalised points after a small change, or None if neither set is predictable."""
    space, past = history.space, history.past[-2:]
    constrained = [extract_pareto_set(environment.population, space) for environment in past]
    if len(past) < 2:
        # The only known displacement is the search's own, from its initial sample to its result.
        initial = extract_pareto_set(past[0].sample, space)
        return _extrapolate_set(initial, constrained[0], space, corruption)
    unconstrained = [_extract_unconstrained_set(environment) for environment in past]
    if all(space.feasible(solutions).any() for solutions in unconstrained):
        # The unconstrained set intersected the feasible region twice, so both sets move together.
        return _extrapolate_set(constrained[0], constrained[1], space, corruption)
    tags = np.flatnonzero(np.isin(collect_old_solutions(past[1]).ids, unconstrained[1].ids))
    if space.feasible(history.probed[np.isin(history.probed.tags, tags)]).any():
        # The change has made some of the unconstrained set feasible.
        return _extrapolate_set(unconstrained[0], unconstrained[1], space, corruption)
    return None


def _extrapolate_set(
    previous: Population, current: Population, space: Space, corruption: float
) -> Floats:
    """Reapply the map between two sets; with too few pairs for a fit, only their translation."""
    inputs, outputs = match_pareto_sets(previous, current, space)
    points = space.to_unit(current.x)
    if len(inputs) < space.n_variables + 2:
        return points + outputs.mean(axis=0) - inputs.mean(axis=0)
    return forecast_with_autoencoder(inputs, outputs, points, corruption)


def _extract_unconstrained_set(environment: Environment) -> Population:
    solutions = environment.published[AUXILIARY]
    return solutions[is_nondominated(solutions.f)]
