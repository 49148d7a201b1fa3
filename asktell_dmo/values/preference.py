"""How the caller will choose among solutions, as the kernel stores it."""

import attrs
import numpy as np

from asktell_dmo.values.records import ArrayRecord, Floats


@attrs.frozen(eq=False)
class Preference(ArrayRecord):
    """Prices and limits, for minimised objectives.

    Attributes
    ----------
    weights : ndarray of shape (n_objectives,) or None
        The non-negative price of each objective.
    upper_limits : ndarray of shape (n_objectives,)
        The worst acceptable value of each objective, or infinity.
    """

    weights: Floats | None
    upper_limits: Floats

    @classmethod
    def empty(cls, objective_count: int) -> Preference:
        return cls(None, np.full(objective_count, np.inf))

    @property
    def is_set(self) -> bool:
        return self.weights is not None or bool(np.isfinite(self.upper_limits).any())
