"""Extract Pareto sets, and their movement, from past environments."""

import numpy as np

from asktell_dmo.numerics.dominance import compute_pareto_ranks
from asktell_dmo.numerics.learning.autoencoder import match_fronts
from asktell_dmo.values.history import History
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space


def extract_pareto_set(population: Population, space: Space, min_size: int = 1) -> Population:
    """Return the first front by constrained dominance, plus later fronts up to `min_size`."""
    solutions = population.drop_duplicates()
    ranks = compute_pareto_ranks(solutions.f, space.violation(solutions))
    return solutions[ranks <= np.sort(ranks)[:min_size].max(initial=0)]


def compute_centroid(population: Population, space: Space) -> Floats:
    """Return the mean of the Pareto set, in normalised variables."""
    return space.to_unit(extract_pareto_set(population, space).x).mean(axis=0)


def compute_centroid_series(history: History, max_length: int) -> Floats:
    """Return the centroids of the last `max_length` environments, oldest first."""
    environments = history.past[-max_length:]
    return np.array([compute_centroid(past.population, history.space) for past in environments])


def match_pareto_sets(
    previous: Population, current: Population, space: Space
) -> tuple[Floats, Floats]:
    """Return the normalised variables of two Pareto sets, paired by position on the front."""
    previous_indices, current_indices = match_fronts(previous.f, current.f)
    return space.to_unit(previous.x[previous_indices]), space.to_unit(current.x[current_indices])
