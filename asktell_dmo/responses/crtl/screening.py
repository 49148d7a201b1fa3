"""Screen candidates with a surrogate of the new environment, trained by transfer boosting."""

import numpy as np

from asktell_dmo.numerics.distances import compute_rbf_kernel
from asktell_dmo.numerics.dominance import compute_pareto_ranks, normalize_objectives
from asktell_dmo.numerics.learning.boosting import fit_boosted_regressor, predict_ensembles
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space


def screen_candidates(
    candidates: Floats,
    source: Population,
    target: Population,
    space: Space,
    rounds: int,
    kernel_coefficient: float,
) -> Floats:
    """Return the candidates that are predicted to be non-dominated, or all if `target` is empty.

    `source` is from the last environment, and `target` from the new one. There is one ensemble
    for each objective, and one for the total violation.
    """
    if not len(target):
        return candidates
    samples = source + target
    x, gamma = space.to_unit(samples.x), kernel_coefficient / space.n_variables
    kernel, is_target = compute_rbf_kernel(x, x, gamma), np.arange(len(samples)) >= len(source)
    outputs = np.column_stack([normalize_objectives(samples.f), space.violation(samples)])
    ensembles = [fit_boosted_regressor(kernel, y, is_target, rounds) for y in outputs.T]
    predicted = predict_ensembles(ensembles, space.to_unit(candidates), x, gamma)
    ranks = compute_pareto_ranks(predicted[:, :-1], np.maximum(predicted[:, -1], 0.0))
    return candidates[ranks == 0]
