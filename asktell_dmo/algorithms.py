"""The named algorithms, and `start`."""

import secrets
from collections.abc import Callable, Iterator, Mapping

import attrs
import numpy as np

from asktell_dmo import optimizers, responses
from asktell_dmo.kernel.change import NamedVector, check_context
from asktell_dmo.kernel.interfaces import Algorithm, Detector, NeedsHistory
from asktell_dmo.kernel.state import State
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.errors import make_unknown_name_error, translate_memory_error
from asktell_dmo.values.space import Space
from asktell_dmo.values.times import Time, check_time
from asktell_dmo.values.validation import check_integer, make_argument_error

MAX_POPULATION = 100_000
MAX_POPULATION_ENTRIES = 100_000_000

_FACTORIES: dict[str, Callable[[], Algorithm]] = {
    "tracker": lambda: Algorithm(optimizers.Tracker(), responses.ForecastRace(), depth=32),
    "crtl": lambda: Algorithm(optimizers.MOEAD(), responses.ClusterTransfer(), depth=1),
    "crtl-guarded": lambda: Algorithm(
        optimizers.MOEAD(), responses.GuardedClusterTransfer(), depth=23
    ),
    "crtl-c": lambda: Algorithm(optimizers.MOEAD(), responses.ClusterForecast(), depth=1),
    "crtl-t": lambda: Algorithm(optimizers.MOEAD(), responses.RegressionTransfer(), depth=1),
    "dmoea-cp": lambda: Algorithm(
        optimizers.AuxiliaryM2M(), responses.CompositePrediction(), depth=4
    ),
    "nsga2": lambda: Algorithm(optimizers.NSGA2(), responses.reevaluate, depth=1),
    "c-nsga2": lambda: Algorithm(optimizers.CNSGA2(), responses.reevaluate, depth=1),
    "moead": lambda: Algorithm(optimizers.MOEAD(), responses.reevaluate, depth=1),
    "moead-m2m": lambda: Algorithm(optimizers.M2M(), responses.reevaluate, depth=1),
    "rvea": lambda: Algorithm(optimizers.RVEA(), responses.reevaluate, depth=1),
    "rm-meda": lambda: Algorithm(optimizers.RMMEDA(), responses.reevaluate, depth=1),
    "dnsga2-a": lambda: Algorithm(optimizers.NSGA2(), responses.Restart(share=0.2), depth=1),
    "dnsga2-b": lambda: Algorithm(optimizers.NSGA2(), responses.Mutate(share=0.2), depth=1),
    "pps": lambda: Algorithm(optimizers.RMMEDA(), responses.PopulationPrediction(), depth=23),
    "moead-kf": lambda: Algorithm(optimizers.MOEADDE(), responses.KalmanPrediction(), depth=1),
    "tr-moead": lambda: Algorithm(optimizers.MOEAD(), responses.TransferComponents(), depth=1),
    "kt-moead": lambda: Algorithm(optimizers.MOEAD(), responses.KneeTransfer(), depth=2),
    "dcmoea": lambda: Algorithm(optimizers.DCMOEA(), responses.SteerAndRestart(), depth=2),
    "sgea": lambda: Algorithm(optimizers.SGEA(), responses.SteerHalf(), depth=2),
    "kgb": lambda: Algorithm(optimizers.NSGA2(), responses.BayesianKnowledge(), depth=1),
    "autoencoder": lambda: Algorithm(optimizers.NSGA2(), responses.Autoencoding(), depth=2),
}


class _AlgorithmRegistry(Mapping[str, Algorithm]):
    """Builds an algorithm on lookup, so that only its own components are imported."""

    def __getitem__(self, name: str) -> Algorithm:
        return _FACTORIES[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(_FACTORIES)

    def __len__(self) -> int:
        return len(_FACTORIES)

    def __repr__(self) -> str:
        return repr(dict(self))


ALGORITHMS: Mapping[str, Algorithm] = _AlgorithmRegistry()


def resolve_algorithm(algorithm: object) -> Algorithm:
    """Return the `Algorithm` for a name. An `Algorithm` is returned unchanged."""
    if isinstance(algorithm, Algorithm):
        return algorithm
    if not isinstance(algorithm, str):
        raise make_argument_error("algorithm", "a name or an Algorithm", algorithm)
    if algorithm not in ALGORITHMS:
        raise make_unknown_name_error("algorithm", algorithm, ALGORITHMS)
    return ALGORITHMS[algorithm]


@translate_memory_error
def start(
    space: Space,
    algorithm: str | Algorithm = "tracker",
    *,
    population: int = 100,
    seed: int | None = None,
    context: NamedVector | None = None,
    time: Time = 0.0,
    detector: Detector | None = None,
) -> State:
    """Return the initial state of an optimisation.

    Parameters
    ----------
    space : Space
        The problem's variables, objectives and constraints.
    algorithm : str or Algorithm, default "tracker"
        A name from `ALGORITHMS`, or a custom combination of components.
    population : int, default 100
        The population size, which is also the maximum size of the front.
    seed : int, optional
        If omitted, a seed is drawn and recorded as ``state.seed``.
    context : mapping or array_like of shape (n_context,), optional
        The first environment's context, as in `State.notify_change`.
    time : float or datetime, default 0
        The first environment's time.
    detector : Detector, optional
        Detects changes that are not announced. It replaces the algorithm's own detector.

    Returns
    -------
    State

    Raises
    ------
    ArgumentError
        If an argument is invalid, or the components do not support the space or each other.

    Examples
    --------
    >>> state, batch = start(Space([0, 0], [1, 1]), "nsga2", population=10, seed=1).ask()
    >>> batch.x.shape
    (10, 2)
    """
    if not isinstance(space, Space):
        raise make_argument_error("space", "a Space", space)
    algorithm = resolve_algorithm(algorithm)
    if detector is not None:
        algorithm = attrs.evolve(algorithm, detector=detector)
    # Not checked in `load`: a saved state opens with the depth that it has.
    if (
        isinstance(algorithm.response, NeedsHistory)
        and algorithm.depth < algorithm.response.min_depth
    ):
        name = getattr(algorithm.response, "__name__", type(algorithm.response).__name__)
        expected = f"at least {algorithm.response.min_depth} for {name}"
        raise make_argument_error("depth", expected, algorithm.depth)
    column_count = space.search_space.n_variables + space.n_objectives + len(space.constraints)
    max_population = min(MAX_POPULATION, MAX_POPULATION_ENTRIES // column_count)
    size, domain = (
        check_integer("population", population, 2, max_population),
        Domain.from_space(space),
    )
    scene = domain.make_scene(size, 0, check_time(time), check_context(context, space, np.empty(0)))
    seed = secrets.randbits(63) if seed is None else check_integer("seed", seed, 0, 2**128)
    algorithm.prepare(scene)
    return State(KernelState.create(algorithm, seed, scene).replace_domain(domain, time))
