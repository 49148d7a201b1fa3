"""Check that the arrays of a loaded state match its space and one another."""

from collections.abc import Iterator, Mapping

import attrs

from asktell_dmo.algorithms import MAX_POPULATION
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import FrozenRecord
from asktell_dmo.values.validation import check_integer


def check_consistency(kernel: KernelState) -> None:
    """Raise `ValueError` for the first value or shape that is invalid."""
    scene = kernel.environment.scene
    space = scene.space
    space.intersect_bounds(scene.lower, scene.upper)
    if kernel.domain.space.search_space != space or kernel.domain.space.encoded_types:
        raise ValueError("the variable types do not match the search space")
    kernel.domain.space.intersect_bounds(kernel.domain.lower, kernel.domain.upper)
    check_integer("population", scene.size, 2, MAX_POPULATION)
    check_integer("seed", kernel.seed)
    check_integer("rng_counter", kernel.rng_counter)
    row_shapes = {
        "x": (space.n_variables,),
        "f": (space.n_objectives,),
        "g": (space.n_inequalities,),
        "h": (space.n_equalities,),
        "ids": (),
        "kinds": (),
        "tags": (),
    }
    for record in _iterate_records(kernel):
        if isinstance(record, Population | Batch | Queue | ResultBatch):
            for name in row_shapes.keys() & record.__match_args__:
                actual, expected = getattr(record, name).shape, (len(record), *row_shapes[name])
                if actual != expected:
                    raise ValueError(
                        f"{type(record).__name__}.{name}: expected shape {expected}, got {actual}"
                    )


def _iterate_records(value: object) -> Iterator[FrozenRecord]:
    if isinstance(value, FrozenRecord):
        yield value
        value = attrs.astuple(value, recurse=False)  # type: ignore[arg-type]
    elif isinstance(value, Mapping) and not isinstance(value, Memo):
        value = tuple(value.values())
    if isinstance(value, tuple):
        for item in value:
            yield from _iterate_records(item)
