"""The components of an algorithm: an optimiser, a change response and an optional detector.

A component is a frozen set of settings with pure methods. It keeps its state in a `Memo`, and all
results that it receives are finite, with minimised objectives.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Protocol, runtime_checkable

import attrs
from numpy.random import Generator

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.history import Probe, Response
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats, FrozenRecord, Ints
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_integer, make_argument_error

EMPTY_MEMO = Memo()
MAX_DEPTH = 500


@attrs.frozen(eq=False)
class Search(FrozenRecord):
    """An optimiser's state within one environment.

    Parameters
    ----------
    population : Population
        The current population.
    memo : Memo, optional
        Any further state.
    published : mapping of str to Population, optional
        The auxiliary populations that `Optimizer.publishes` names.
    """

    population: Population
    memo: Memo = EMPTY_MEMO
    published: Mapping[str, Population] = attrs.field(factory=dict)


@attrs.frozen(eq=False)
class Offspring:
    """New candidates, in order of priority.

    The kernel repairs them, skips duplicates and asks the first `count`.

    Parameters
    ----------
    x : ndarray, shape (n_points, n_variables)
        The decision vectors. Rows beyond `count` replace duplicates.
    count : int
        The size of the generation.
    tags : ndarray of int, shape (n_points,), optional
        Non-negative labels, which `Optimizer.select` receives with the results.
    memo : Memo, optional
        Replaces `Search.memo`.
    """

    x: Floats
    count: int
    tags: Ints | None = None
    memo: Memo | None = None


class Optimizer(ABC):
    """The search within one environment. A subclass implements `select` and `breed`.

    Attributes
    ----------
    publishes : tuple of str
        The keys of `Search.published`, which a response can read from past environments.
    """

    __slots__ = ()
    publishes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def select(self, search: Search, results: Population, scene: Scene, rng: Generator) -> Search:
        """Update the search with new results (environmental selection).

        Parameters
        ----------
        search : Search
            Its population is empty in an environment's first call.
        results : Population
            One or more solutions, sorted by id. Those that `breed` did not create have the tag -1.
        scene : Scene
        rng : numpy.random.Generator
            The only permitted source of randomness.

        Returns
        -------
        Search
            Its population must not be empty.
        """

    @abstractmethod
    def breed(self, search: Search, scene: Scene, rng: Generator) -> Offspring:
        """Generate the offspring of one generation.

        Parameters
        ----------
        search : Search
            Its population has at least one solution, but may have fewer than `scene.size`.
        scene : Scene
        rng : numpy.random.Generator

        Returns
        -------
        Offspring
        """

    def first_sample(self, scene: Scene) -> int:
        """Return the size of the initial sample, which is drawn while there is no population.

        Parameters
        ----------
        scene : Scene
            The current environment.

        Returns
        -------
        int
            By default, the population size.
        """
        return scene.size

    def remember(self, search: Search, scene: Scene) -> Memo:
        """Return the `Search.memo` with which the next environment starts; by default, none.

        Parameters
        ----------
        search : Search
            The optimiser's state.
        scene : Scene
            The current environment.

        Returns
        -------
        Memo
        """
        return EMPTY_MEMO

    def estimates(self, search: Search, scene: Scene) -> Population | None:
        """Return the solutions of a noisy space with denoised outputs, for the front.

        With None, the default, the kernel fits its own Gaussian process. In both cases the kernel
        excludes solutions that are not feasible with `Space.feasibility_probability`.

        Parameters
        ----------
        search : Search
            The optimiser's state.
        scene : Scene
            The current environment.

        Returns
        -------
        Population or None
        """
        return None


@attrs.frozen(eq=False)
class Verdict:
    """The result of a detector's check.

    Parameters
    ----------
    changed : bool
        Whether the environment has changed.
    memo : Memo, optional
        The detector's state for its next check.
    """

    changed: bool
    memo: Memo = EMPTY_MEMO


class Detector(ABC):
    """Detects changes that are not announced. Its memo is empty in each new environment."""

    __slots__ = ()

    @abstractmethod
    def sentinels(self, population: Population, memo: Memo, scene: Scene, rng: Generator) -> Probe:
        """Select the points to evaluate in a check.

        Parameters
        ----------
        population : Population
            The optimiser's population, which is not empty.
        memo : Memo
        scene : Scene
        rng : numpy.random.Generator

        Returns
        -------
        Probe
            Only its `x` and `memo` are used.
        """

    @abstractmethod
    def judge(self, results: Population, memo: Memo, scene: Scene) -> Verdict:
        """Test a check's results for a change.

        Parameters
        ----------
        results : Population
            The successful results, possibly none. Each tag is a row index of the probe's `x`.
        memo : Memo
        scene : Scene

        Returns
        -------
        Verdict
        """


@runtime_checkable
class SupportsPrepare(Protocol):
    """A component that checks the problem, and imports its libraries, before the first step."""

    def prepare(self, scene: Scene) -> None:
        """Raise `ArgumentError` if `scene` is unsupported. `start` and `load` call this.

        Parameters
        ----------
        scene : Scene
            The current environment.
        """


@runtime_checkable
class SupportsReport(Protocol):
    """An optimiser or a response that contributes to `State.report`."""

    def report(self, memo: Memo) -> dict[str, float]:
        """Return named diagnostics, computed from the component's `memo`.

        Parameters
        ----------
        memo : Memo

        Returns
        -------
        dict of str to float
        """


@runtime_checkable
class NeedsPopulations(Protocol):
    """A response that reads auxiliary populations of the optimiser."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The names that must be in `Optimizer.publishes`."""


@runtime_checkable
class NeedsHistory(Protocol):
    """A response that cannot work with fewer than `min_depth` past environments."""

    @property
    def min_depth(self) -> int:
        """The smallest `Algorithm.depth` that `start` accepts."""


@attrs.frozen
class Algorithm:
    """A combination of an optimiser, a change response and an optional change detector.

    A component may also implement `SupportsPrepare`, `SupportsReport`, `NeedsPopulations` or
    `NeedsHistory`; it does not have to inherit from them.

    Parameters
    ----------
    optimizer : Optimizer
    response : callable
        A function of ``(history, rng)`` that returns a `Proposal` or a `Probe`.
    detector : Detector, optional
    depth : int, default 24
        The number of past environments that the response receives, from 1 to 500.

    Raises
    ------
    ArgumentError
        If a component has the wrong type, or `depth` is out of range.
    """

    optimizer: Optimizer = attrs.field()
    response: Response = attrs.field()
    detector: Detector | None = attrs.field(default=None)
    depth: int = attrs.field(default=24)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.optimizer, Optimizer):
            raise make_argument_error("optimizer", "an Optimizer, such as NSGA2()", self.optimizer)
        if not callable(self.response) or isinstance(self.response, type):
            raise make_argument_error("response", "a function of (history, rng)", self.response)
        if not isinstance(self.detector, Detector | None):
            raise make_argument_error("detector", "a Detector or None", self.detector)
        check_integer("depth", self.depth, 1, MAX_DEPTH)

    def prepare(self, scene: Scene) -> None:
        """Raise `ArgumentError` if the components are incompatible, and call their `prepare`."""
        needs: tuple[str, ...] = (
            self.response.needs if isinstance(self.response, NeedsPopulations) else ()
        )
        for name in needs:
            if name not in self.optimizer.publishes:
                raise ArgumentError(
                    f"algorithm: the response needs a population named {name!r}, "
                    f"which {self.optimizer!r} does not publish"
                )
        if scene.space.noisy:  # Denoising needs these, and a control step must not import them.
            import scipy.linalg
            import scipy.special  # noqa: F401
        for component in (self.optimizer, self.response, self.detector):
            if isinstance(component, SupportsPrepare):
                component.prepare(scene)
