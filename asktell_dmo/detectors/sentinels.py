"""Change detection by re-evaluating solutions, as in DNSGA-II (Deb, Rao and Karthik 2007)."""

import math

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.kernel.interfaces import Detector, Verdict
from asktell_dmo.values.history import Probe
from asktell_dmo.values.memo import Memo, MemoRecord, memo_field
from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import require_number


@attrs.frozen(eq=False)
class SentinelsState(MemoRecord):
    """The reference values of the check in progress.

    Attributes
    ----------
    expected_outputs : ndarray, shape (n_points, n_outputs)
    absolute_tolerances : ndarray, shape (n_outputs,)
    """

    expected_outputs: Floats = memo_field("expected")
    absolute_tolerances: Floats = memo_field("allowed")


@attrs.frozen(kw_only=True)
class Sentinels(Detector):
    """Reports a change if any objective or constraint of a re-evaluated solution differs.

    It needs deterministic outputs. For noisy ones, use `NoisySentinels`.

    Parameters
    ----------
    share : float, default 0.1
        The fraction of the population that a check re-evaluates. At least one solution is used.
    tolerance : float, default 1e-9
        The largest difference that is ignored, relative to the output's largest magnitude in the
        population.

    Raises
    ------
    ArgumentError
        If a setting is outside [0, 1].
    """

    share: float = attrs.field(default=0.1, validator=require_number(0, 1))
    tolerance: float = attrs.field(default=1e-9, validator=require_number(0, 1))

    def sentinels(self, population: Population, memo: Memo, scene: Scene, rng: Generator) -> Probe:
        solutions = population.drop_duplicates()
        # Rounding first keeps 0.07 * 100 = 7.000000000000001 from becoming 8.
        count = max(math.ceil(round(self.share * scene.size, 9)), 1)
        indices, outputs = rng.permutation(len(solutions))[:count], solutions.outputs
        state = SentinelsState(outputs[indices], self.tolerance * np.abs(outputs).max(axis=0))
        return Probe(solutions.x[indices], state.to_memo())

    def judge(self, results: Population, memo: Memo, scene: Scene) -> Verdict:
        state = SentinelsState.from_memo(memo)
        # Halving keeps differences finite near the largest float.
        half_errors = np.abs(0.5 * results.outputs - 0.5 * state.expected_outputs[results.tags])
        return Verdict(bool((half_errors > 0.5 * state.absolute_tolerances).any()))
