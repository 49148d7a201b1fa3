"""Associative memory: identify a recurring environment, and retrieve its solutions.

The idea is from J. Branke, "Memory enhanced evolutionary algorithms for changing optimization
problems", CEC 1999. The details are ours.
"""

import attrs
import numpy as np
from numpy.random import Generator

from asktell_dmo.numerics.subset_selection import select_uniform_subset
from asktell_dmo.responses._common.history import extract_pareto_set
from asktell_dmo.values.history import History, Probe, Proposal
from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import require_integer

_DUPLICATE_TOLERANCE = 1e-6


@attrs.frozen(eq=False)
class MemoryState(MemoRecord):
    """The stored environments, least recently used first.

    Attributes
    ----------
    sentinel_x : ndarray, shape (n_sentinels, n_variables)
    current_signature : ndarray, shape (signature_size,)
        The signature of the current environment, with NaN for unknown entries.
    signatures : ndarray, shape (n_entries, signature_size)
    solutions : ndarray, shape (n_entries, population_size // 2, n_variables)
    """

    sentinel_x: Floats = memo_field("sentinels")
    current_signature: Floats = memo_field("signature")
    signatures: Floats = memo_field("signatures")
    solutions: Floats = memo_field("solutions")


@attrs.frozen(kw_only=True)
class Memory:
    """Proposes the last population, and half a population from the most similar environment.

    The optimiser selects on evaluated objectives, so a wrong match costs only evaluations.

    Parameters
    ----------
    sentinels : int, default 5
        The number of fixed points whose outputs form an environment's signature. With 0, the
        signature is the caller's context.
    capacity : int, default 50
        The maximum number of stored environments. The least recently used one is evicted.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    sentinels: int = attrs.field(default=5, validator=require_integer(0, 1000))
    capacity: int = attrs.field(default=50, validator=require_integer(1, 1000))

    def __call__(self, history: History, rng: Generator) -> Proposal | Probe:
        if history.rounds == 0:
            state = self._store_last_environment(history)
            if self.sentinels:
                return Probe(history.repair(state.sentinel_x), state.to_memo())
            return _retrieve_solutions(state, history.context, history)
        state = MemoryState.from_memo(history.memo)
        outputs = np.full_like(state.signatures[0], np.nan).reshape(len(state.sentinel_x), -1)
        outputs[history.probed.tags] = history.probed.outputs
        return _retrieve_solutions(state, outputs.ravel(), history)

    def _store_last_environment(self, history: History) -> MemoryState:
        last = history.past[-1]
        state = MemoryState.from_memo(history.memo) if history.memo else None
        if state is None:
            # Reusing evaluated points as sentinels gives the first environment a signature too.
            sample = last.sample[: self.sentinels]
            sentinel_x, signature = sample.x, sample.outputs.ravel()
        else:
            sentinel_x, signature = state.sentinel_x, state.current_signature
        if not self.sentinels:
            signature = last.context
        front, count = extract_pareto_set(last.population, history.space), history.size // 2
        signatures = signature[None]
        solutions = front.x[np.resize(select_uniform_subset(front.f, count), count)][None]
        if state is not None and state.signatures.shape[1] == len(signature):
            # A recurrence replaces its old entry, whose solutions have already been proposed.
            is_distinct = _compute_distances(state.signatures, signature) > _DUPLICATE_TOLERANCE
            signatures = np.concatenate([state.signatures[is_distinct], signatures])
            solutions = np.concatenate([state.solutions[is_distinct], solutions])
        # If another change interrupts the probe, this environment's signature stays unknown.
        unknown = np.full(len(signature), np.nan)
        retained = slice(-self.capacity, None)
        return MemoryState(sentinel_x, unknown, signatures[retained], solutions[retained])


def _retrieve_solutions(state: MemoryState, signature: Floats, history: History) -> Proposal:
    """Propose the entry nearest to `signature`, and mark it as the most recently used."""
    distances = _compute_distances(state.signatures, signature)
    nearest = len(distances) - 1 - distances[::-1].argmin()  # Ties go to the most recent entry.
    order = np.append(np.delete(np.arange(len(distances)), nearest), nearest)
    x = np.vstack([state.solutions[nearest], history.past[-1].x])
    state = MemoryState(
        state.sentinel_x, signature, state.signatures[order], state.solutions[order]
    )
    return Proposal(history.repair(x), state.to_memo())


def _compute_distances(signatures: Floats, signature: Floats) -> Floats:
    """Return range-normalised RMS differences, ignoring NaN; infinity if no entry is known."""
    if signatures.shape[1] != len(signature):  # The caller has started to pass a context.
        return np.full(len(signatures), np.inf)
    # Halving keeps differences finite near the largest float.
    halved = 0.5 * np.vstack([signatures, signature])
    span = np.fmax.reduce(halved) - np.fmin.reduce(halved)
    squares = ((halved[:-1] - halved[-1]) / np.where(span > 0, span, 1.0)) ** 2
    counts = np.isfinite(squares).sum(axis=1)
    return np.where(counts, np.sqrt(np.nansum(squares, axis=1) / np.maximum(counts, 1)), np.inf)
