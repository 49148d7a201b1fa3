"""The contract of an optimiser that keeps a model across environments."""

from abc import abstractmethod
from typing import ClassVar, Protocol, runtime_checkable

import attrs
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import EMPTY_MEMO, Offspring, Optimizer, Search
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.conversion import SpaceConversion
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space


@attrs.frozen(eq=False)
class SearchStatus:
    """What the kernel knows about the current search, apart from its results.

    Attributes
    ----------
    pending_x : ndarray of shape (n_pending, n_variables)
    previous_x : ndarray of shape (n_points, n_variables)
        The previous environment's population, after any ``carry``.
    expected_budget : int
        The number of evaluations that this environment is likely to get, or 0 if unknown.
    preference : Preference
    unchanged_choice : ndarray of shape (n_variables,) or None
        The previous environment's choice under `preference`, if the context has not changed and
        the point is still valid.
    """

    pending_x: Floats
    previous_x: Floats
    expected_budget: int
    preference: Preference
    unchanged_choice: Floats | None


class ModelBasedOptimizer(Optimizer):
    """An optimiser with a second memo, the model's, which no change or ``carry`` resets.

    The model receives every result, also failed and late ones. It may generate candidates before
    an environment has a population, in place of a response that is an `OptionalResponse`.
    """

    __slots__ = ()

    @abstractmethod
    def record_results(self, memo: Memo, batch: Batch, outputs: Floats, space: Space) -> Memo:
        """Return the model's memo with the results of `batch`, which may be of a past environment.

        `outputs` has shape (n_points, n_outputs), with minimised objectives, and NaN in the rows of
        failed evaluations.
        """

    def convert_model(self, memo: Memo, conversion: SpaceConversion) -> Memo:
        """Return the model's memo for another space. An empty one is rebuilt from the history."""
        return EMPTY_MEMO

    @abstractmethod
    def is_model_active(self, memo: Memo, status: SearchStatus, scene: Scene) -> bool:
        """Return whether `generate_offspring` can now work without a population."""

    @abstractmethod
    def generate_offspring(
        self, search: Search, memo: Memo, status: SearchStatus, scene: Scene, rng: Generator
    ) -> tuple[Offspring, Memo]:
        """Return a generation and the model's memo. The kernel calls this in place of `breed`."""

    @abstractmethod
    def predict_outputs(
        self, memo: Memo, x: Floats, scene: Scene, rng: Generator
    ) -> tuple[Floats, Floats]:
        """Return the means and standard deviations at `x`, each of shape (n_points, n_outputs).

        Raise `ModelError` if there is no model yet.
        """


@runtime_checkable
class OptionalResponse(Protocol):
    """A response that the kernel skips while the optimiser's own model is active."""

    yields_to_model: ClassVar[bool]
