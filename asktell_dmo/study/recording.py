"""Record what a run observed of a user's problem, so that `verification` can detect an edit.

A row of every matrix here is a decision vector followed by its outputs: ``[x, f, g, h]``.
"""

import hashlib
from collections.abc import Sequence

import attrs
import numpy as np

from asktell_dmo.values.population import Population
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space

_SAMPLE_SIZE = 5
_RECENT_SIZE = 32


@attrs.frozen(eq=False, kw_only=True)
class EnvironmentRecord:
    """A run's observations of one environment.

    Attributes
    ----------
    final
        The distinct solutions that the environment ended with, which determine its scores.
    sampled
        A random sample of all evaluations, and one of the infeasible or failed evaluations. These
        reveal edits that leave the final solutions unchanged, such as a smaller failure region.
    recent
        The last evaluations. Selection favours lucky noise in `final`, but has not acted on these.
    context_digest, front_digest
        The digests of the context and the true front; None if the run did not use them.
    """

    final: Floats
    sampled: Floats
    recent: Floats
    context_digest: str | None
    front_digest: str | None


def hash_array(array: Floats | None) -> str | None:
    """Return the SHA-256 digest of the values in `array`, or None for None."""
    if array is None:
        return None
    return hashlib.sha256(np.asarray(array, dtype=float).tobytes()).hexdigest()


class _Reservoir:
    """A uniform sample of a stream of rows: those with the smallest random keys."""

    def __init__(self, column_count: int) -> None:
        self.rows, self._keys = np.empty((0, column_count)), np.empty(0)

    def add_rows(self, rows: Floats, rng: np.random.Generator) -> None:
        keys = np.concatenate([self._keys, rng.random(len(rows))])
        indices = keys.argsort()[:_SAMPLE_SIZE]
        self.rows, self._keys = np.vstack([self.rows, rows])[indices], keys[indices]


class EvaluationRecorder:
    """Builds an `EnvironmentRecord` per environment, without evaluating the problem itself."""

    def __init__(self, space: Space, seed: int) -> None:
        self.records: list[EnvironmentRecord] = []
        self._variable_count, self._rng = space.n_variables, np.random.default_rng(seed)
        self._column_count = (
            space.n_variables + space.n_objectives + space.n_inequalities + space.n_equalities
        )
        self._reset_samples()

    def _reset_samples(self) -> None:
        self._all_sample = _Reservoir(self._column_count)
        self._infeasible_sample = _Reservoir(self._column_count)
        self._recent = np.empty((0, self._column_count))

    def add_evaluations(self, x: Floats, f: Floats, g: Floats, h: Floats) -> None:
        rows = np.hstack([x, f, g, h])
        is_feasible = np.isfinite(rows).all(axis=1) & (g <= 0).all(axis=1) & (h == 0).all(axis=1)
        self._all_sample.add_rows(rows, self._rng)
        self._infeasible_sample.add_rows(rows[~is_feasible], self._rng)
        self._recent = np.vstack([self._recent, rows])[-_RECENT_SIZE:]

    def finish_environment(
        self, solutions: Sequence[Population], context: Floats | None, true_front: Floats | None
    ) -> None:
        """Append the record of the current environment, which ended with `solutions`."""
        blocks = [np.hstack([group.x, group.f, group.g, group.h]) for group in solutions]
        final = np.vstack([np.empty((0, self._column_count)), *blocks])
        _, distinct = np.unique(final[:, : self._variable_count], axis=0, return_index=True)
        record = EnvironmentRecord(
            final=final[distinct],
            sampled=np.vstack([self._all_sample.rows, self._infeasible_sample.rows]),
            recent=self._recent,
            context_digest=hash_array(context),
            front_digest=hash_array(true_front),
        )
        self.records.append(record)
        self._reset_samples()
