"""The operations that a version 2 journal records, and their JSON form.

The keys of `_OPERATION_TYPES` and the field names belong to the file format.
"""

import base64
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.kernel.state import State
from asktell_dmo.values.batch import ORIGIN, SUGGESTION, Batch
from asktell_dmo.values.errors import StorageError
from asktell_dmo.values.records import Floats
from asktell_dmo.values.validation import check_matrix

type JsonObject = dict[str, Any]

# `suggest` may project a reissued point onto linear constraints. Relative to a variable's range.
_REISSUE_TOLERANCE = 1e-6
# A larger matrix of linear constraints is quicker to write as a snapshot.
_MAX_JOURNALED_ENTRIES = 10_000


@attrs.frozen(eq=False)
class Ask:
    """A call of `State.ask`, and the candidates that it returned.

    `x` holds them as little-endian float64 in Base64, which is exact and faster than decimals.
    """

    n: int | None
    first_id: int | None
    environment: int
    is_suggestion: bool
    x: str
    reasons: list[str] | None = None

    @classmethod
    def from_batch(cls, n: int | None, batch: Batch) -> Ask:
        x = base64.b64encode(batch.x.astype("<f8", copy=False).tobytes()).decode()
        first_id = int(batch.ids[0]) if x else None
        is_suggestion = bool(x) and int(batch.kinds[0]) & ORIGIN == SUGGESTION
        return cls(n, first_id, batch.environment, is_suggestion, x, batch.reasons.tolist())

    def repeat_on(self, state: State) -> State | None:
        """Ask again. Return None unless the algorithm returns exactly the recorded candidates."""
        state, batch = state.ask(self.n)
        repeated = attrs.evolve(Ask.from_batch(self.n, batch), reasons=self.reasons)
        return state if attrs.astuple(repeated) == attrs.astuple(self) else None

    def reissue_on(self, state: State) -> State:
        """Make the recorded candidates pending under their ids, whatever the algorithm asks."""
        if state.environment < self.environment:  # The original call detected a change.
            state = state.notify_change()
        x = np.frombuffer(base64.b64decode(self.x), "<f8").reshape(-1, state.space.n_variables)
        if not len(x):
            return state
        state, batch = (state if self.is_suggestion else state.suggest(x)).ask(len(x))
        tolerance = _REISSUE_TOLERANCE * (state.space.upper - state.space.lower)
        has_same_ids = len(batch) == len(x) and batch.ids[0] == self.first_id
        if not (has_same_ids and np.all(np.abs(batch.x - x) <= tolerance)):
            raise StorageError(f"it is damaged: id {self.first_id} cannot be issued again")
        return state


@attrs.frozen(eq=False)
class Tell:
    """Results. `values` has the columns f, g and h, and `x` holds adjusted points.

    `details` is for the evaluation log. It is None if a `Receipt` has supplied it.
    """

    ids: Any
    values: ArrayLike
    x: ArrayLike | None = None
    details: JsonObject | None = None

    def apply_to(self, state: State) -> State:
        space = state.space
        values = check_matrix("results", self.values, space.n_objectives + len(space.constraints))
        return state.tell(self.ids, *space.split_outputs(values), x=self.x)


@attrs.frozen(eq=False)
class Receipt:
    """Results that have arrived. Replay tells them last, unless a `Tell` with their ids follows."""

    ids: Any
    values: ArrayLike
    details: JsonObject | None = None


@attrs.frozen(eq=False)
class Cancel:
    ids: Any

    def apply_to(self, state: State) -> State:
        return state.cancel(self.ids)


@attrs.frozen(eq=False)
class Suggest:
    x: Floats

    @classmethod
    def from_points(cls, x: ArrayLike, state: State) -> Suggest:
        return cls(state.space.parse_points(x))

    def apply_to(self, state: State) -> State:
        return state.suggest(self.x)


@attrs.frozen(eq=False)
class Change:
    """A call of `State.notify_change`. `linear` is a triple (A, lb, ub)."""

    context: ArrayLike | None = None
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    time: float | None = None
    linear: Any = None

    @classmethod
    def from_state(cls, state: State, arguments: Mapping[str, Any]) -> Change | None:
        """Describe the call with `arguments` that returned `state`, in the values that it stored.

        Returns None if an argument, such as a `carry` function, cannot be read from the state,
        or is large.
        """
        names = {name for name, value in arguments.items() if value is not None}
        if not names <= {"context", "lower", "upper", "time", "linear"}:
            return None
        values = {name: getattr(state, name) for name in names}
        if "linear" in names:
            linear = state.linear
            if linear is not None and linear.A.size > _MAX_JOURNALED_ENTRIES:
                return None
            values["linear"] = [] if linear is None else (linear.A, linear.lb, linear.ub)
        return cls(**values)

    def apply_to(self, state: State) -> State:
        return state.notify_change(**attrs.asdict(self, recurse=False))


@attrs.frozen
class SetPreference:
    """A call of `State.set_preference`."""

    prices: list[float] | None
    limits: list[float]

    @classmethod
    def from_state(cls, state: State) -> SetPreference:
        """Describe the preference that `state` holds."""
        preference = state.kernel.preference
        prices = None if preference.weights is None else preference.weights.tolist()
        return cls(prices, (preference.upper_limits * state.space.signs).tolist())

    def apply_to(self, state: State) -> State:
        return state.set_preference(self.prices, self.limits)


@attrs.frozen
class LogEntry:
    """A row for a table of the evaluation log. It leaves the state unchanged."""

    table: str
    content: JsonObject

    def apply_to(self, state: State) -> State:
        return state


@attrs.frozen
class SetMetadata:
    """Leaves the state unchanged, for a record that only carries metadata."""

    def apply_to(self, state: State) -> State:
        return state


@attrs.frozen
class Snapshot:
    """The state file with this SHA-256 `digest` includes every earlier operation."""

    digest: str


type Operation = Tell | Cancel | Suggest | Change | SetPreference | LogEntry | SetMetadata
type Record = Operation | Ask | Receipt | Snapshot

_OPERATION_TYPES: dict[str, Any] = {
    "ask": Ask,
    "tell": Tell,
    "receipt": Receipt,
    "cancel": Cancel,
    "suggest": Suggest,
    "change": Change,
    "preference": SetPreference,
    "log": LogEntry,
    "metadata": SetMetadata,
    "snapshot": Snapshot,
}
_OPERATION_NAMES = {record_type: name for name, record_type in _OPERATION_TYPES.items()}


def unstructure_record(record: Record) -> JsonObject:
    """Return the fields of `record`, and its name under ``op``. Arrays stay arrays."""
    fields = {name: getattr(record, name) for name in record.__match_args__}
    return {"op": _OPERATION_NAMES[type(record)], **fields}


def structure_record(content: JsonObject) -> Record:
    """Invert `unstructure_record`. The state validates the values when they are applied."""
    fields = {key: value for key, value in content.items() if key not in ("op", "metadata")}
    return _OPERATION_TYPES[content["op"]](**fields)
