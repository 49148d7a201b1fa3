"""Open the state that a command works on."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from asktell_dmo.cli.columns import ColumnSchema, JsonObject
from asktell_dmo.cli.config.loader import StudyConfig, read_study
from asktell_dmo.cli.config.space_edit import apply_space_edit
from asktell_dmo.cli.console import print_diagnostic
from asktell_dmo.coupling.state_store import StateStore, choose_point
from asktell_dmo.kernel.state import State
from asktell_dmo.storage.checkpoint import LOCK_TIMEOUT, open_journal
from asktell_dmo.storage.operations import Change, SetMetadata, Tell
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.errors import ArgumentError

# One-step commands queue for the lock. A second `serve` or `run` is a mistake.
QUEUE_LOCK_TIMEOUT = 600.0
EXCLUSIVE_LOCK_TIMEOUT = LOCK_TIMEOUT
_SCHEMA_KEY = "layout"
# The environment that an edit of the space began, until `run` has converted its tables.
SPACE_EDIT_KEY = "space_edit"


@attrs.frozen
class Session:
    """A journaled state and its column names. Each call is durable, or raises and changes nothing.

    Attributes
    ----------
    store
    schema
        The current column schema.
    stored_layout
        The column schema that the journal held when the session was opened.
    """

    store: StateStore
    schema: ColumnSchema
    stored_layout: ColumnSchema

    def __attrs_post_init__(self) -> None:
        recorder, outputs = self.store.recorder, self.schema.outputs
        assert recorder is not None
        recorder.context_names = self.schema.context
        limits = [*outputs.inequalities, *outputs.equalities]
        recorder.limited_outputs = {
            limit.output: (name, limit.sign, limit.inclusive_bound)
            for name, limit in zip(self.schema.space.constraints, limits, strict=True)
        }

    @property
    def state(self) -> State:
        return self.store.state

    @property
    def metadata(self) -> JsonObject:
        assert self.store.journal is not None
        return self.store.journal.metadata

    def update_metadata(self, metadata: JsonObject) -> None:
        self.store.apply_operation(SetMetadata(), metadata)

    def set_preference(self) -> None:
        """Direct the search at the study's ``[choice]``. A call that only reads must not do so."""
        if self.schema.prices or self.schema.limits:
            self.store.set_preference(self.schema.prices or None, self.schema.limits or None)

    def ask(self, n: int | None) -> Batch:
        self.set_preference()
        return self.store.ask(n, is_durable=True)

    def tell(self, ids: Sequence[int], values: ArrayLike, x: ArrayLike | None = None) -> None:
        """Record results. `values` has shape (len(ids), n_outputs), with the columns f, g and h."""
        details: JsonObject = {"recorded_at": time.time()}
        has_failed = ~np.isfinite(np.asarray(values, float)).all(axis=1)
        if has_failed.any():
            pending = self.state.pending
            is_partial = np.isin(ids, pending.ids[~pending.needs_objectives])
            constraints = np.asarray(values, float)[:, self.state.space.n_objectives :]
            has_failed &= ~is_partial | ~np.isfinite(constraints).all(axis=1)
            details["failures"] = ["told as failed" if flag else None for flag in has_failed]
        self.store.apply_operation(Tell(ids, values, x, details))

    def cancel(self, ids: Sequence[int]) -> None:
        self.store.cancel(ids)

    def suggest(self, x: ArrayLike) -> None:
        self.store.suggest(x)

    def replace_state(self, state: State) -> None:
        self.store.replace_state(state)

    def notify_change(self, **arguments: Any) -> None:
        """Start an environment, and log the choice of the one that ends."""
        change = Change(**arguments)
        kernel = self.state.kernel
        evaluations = (kernel.environment.evaluation_count or 0) + kernel.trials.result_count
        if evaluations and "step" not in self.metadata:  # `run` logs its own steps.
            self.store.record_step(*choose_point(self.state), evaluations=evaluations)
        self.store.apply_operation(change)


@contextmanager
def open_study_session(
    study: StudyConfig,
    path: Path,
    wait: float,
    time: float = 0.0,
    check_edit: Callable[[Session], None] | None = None,
) -> Iterator[Session]:
    """Open a study's state at `path`, and create it at the given `time` if it is missing.

    An edit of the space is applied, unless `check_edit` raises for the unedited session.
    """
    journal, state = open_journal(path, lambda: study.create_initial_state(time), wait)
    with closing(StateStore(state, journal)) as store:
        stored_description = journal.metadata.get(_SCHEMA_KEY)
        stored_layout = ColumnSchema.from_dict(stored_description, state)
        if mismatch := study.find_mismatch(state):
            raise ArgumentError(
                f"{study.path} and {path} differ in their {mismatch}; "
                f"undo the edit, or move {path.name} away to start again"
            )
        session = Session(store, study.schema, stored_layout)
        if edit := apply_space_edit(study, state, stored_layout.context):
            state, summary = edit
            if check_edit is not None:
                check_edit(session)
            # First, so that a kill cannot hide the edit from `run`.
            session.update_metadata({SPACE_EDIT_KEY: state.environment})
            session.replace_state(state)
            print_diagnostic(f"{study.path} was edited: {summary}. A new environment begins")
        description = json.loads(json.dumps(study.schema.to_dict()))
        # Before the metadata, which is the only sign that a [choice] table was removed.
        if state.kernel.preference.is_set and (stored_layout.prices or stored_layout.limits):
            store.set_preference(study.schema.prices or None, study.schema.limits or None)
        if description != stored_description:
            session.update_metadata({_SCHEMA_KEY: description})
        yield session


@contextmanager
def open_session(target: Path, state: Path | None, wait: float) -> Iterator[Session]:
    """Open a state file, or a study file's state, waiting up to `wait` seconds for its lock."""
    if target.suffix.casefold() == ".toml":
        state_path = state or target.with_suffix(".dmo")
        with open_study_session(read_study(target), state_path, wait) as session:
            yield session
    elif state is not None:
        raise ArgumentError(f"--state needs a study file, whose name ends in .toml; got {target}")
    else:
        journal, saved_state = open_journal(target, None, wait)
        with closing(StateStore(saved_state, journal)) as store:
            schema = ColumnSchema.from_dict(journal.metadata.get(_SCHEMA_KEY), saved_state)
            yield Session(store, schema, schema)
