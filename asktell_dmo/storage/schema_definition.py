"""The definition of the state file's tree: its keys, and the migrations from older versions.

To add a field to a record, add its key to `KEYS`, increment `container.VERSION`, and add a
migration that supplies its value for older files. Renaming an attribute changes no key.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from asktell_dmo.kernel.archive import Archive
from asktell_dmo.kernel.detection_state import DetectionState
from asktell_dmo.kernel.environment import EnvironmentState, WarmStart
from asktell_dmo.kernel.interfaces import Search
from asktell_dmo.kernel.model_state import LateBatch, ModelState
from asktell_dmo.kernel.response_state import ResponseState
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.kernel.trials.deduplication import HashIndex
from asktell_dmo.kernel.trials.pending import PendingBatch, StaleTrials
from asktell_dmo.kernel.trials.queue import Queue
from asktell_dmo.kernel.trials.results import ResultBatch
from asktell_dmo.kernel.trials.table import TrialTable
from asktell_dmo.values.batch import Batch
from asktell_dmo.values.domain import Domain
from asktell_dmo.values.history import Environment
from asktell_dmo.values.linear import LinearConstraints
from asktell_dmo.values.population import Population
from asktell_dmo.values.preference import Preference
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.space import Space
from asktell_dmo.values.variables import Categorical, Integer, Ordinal, Real

type Tree = dict[str, Any]


def _map_keys(*same_names: str, **renamed: str) -> dict[str, str]:
    """Return the key of each attribute: its own name, or the one given as ``attribute="key"``."""
    return {name: name for name in same_names} | renamed


KEYS: dict[type, dict[str, str]] = {
    KernelState: _map_keys(
        "algorithm",
        "seed",
        "queue",
        "model",
        "preference",
        "typed_domain",
        "has_datetimes",
        rng_counter="step",
        environment="episode",
        detection="watch",
        trials="ledger",
        suggestions="suggested",
    ),
    EnvironmentState: _map_keys(
        "scene",
        "search",
        "archive",
        "sample",
        "evaluation_count",
        warm_start="legacy",
        response="opening",
        asked_points="seen",
    ),
    ModelState: _map_keys(
        "memo", "late_batches", "unchanged_choice", "observation_count", "first_index"
    ),
    Domain: _map_keys("space", "lower", "upper", "linear"),
    LateBatch: _map_keys("batch", "outputs", "is_told"),
    Preference: _map_keys("weights", "upper_limits"),
    Scene: _map_keys("space", "size", "lower", "upper", "index", "time", "context", "linear"),
    Space: _map_keys(
        "lower",
        "upper",
        "objectives",
        "inequalities",
        "equalities",
        "equality_tolerance",
        "variables",
        "maximize",
        "integers",
        "linear",
        "noisy",
        "feasibility_probability",
        "context",
        "types",
        "encoded_types",
    ),
    LinearConstraints: _map_keys("A", "lb", "ub"),
    WarmStart: _map_keys("past", "response_memo", "optimizer_memo"),
    Environment: _map_keys(
        "index",
        "time",
        "context",
        "lower",
        "upper",
        "population",
        "sample",
        "inherited",
        "published",
        "unshifted",
        "evaluation_count",
    ),
    Population: _map_keys("ids", "x", "f", "g", "h", "tags"),
    ResponseState: _map_keys(
        "memo",
        "probed",
        is_done="done",
        round_count="rounds",
        failed_indices="failed",
        probe_hashes="asked",
        needs_objectives="in_full",
        probe_start_index="latest",
        required_result_count="awaited",
    ),
    Search: _map_keys("population", "memo", "published"),
    Archive: _map_keys(filtered="sifted", buffer="loose", buffer_size="loose_rows"),
    HashIndex: _map_keys("recent", "older"),
    DetectionState: _map_keys("memo", first_id="since_id", is_active="open", timed_out="overdue"),
    TrialTable: _map_keys(
        "next_id",
        "first_id",
        "evaluations",
        "constraint_only_evaluations",
        pending="runs",
        results="told",
        result_count="backlog",
        stale="late",
    ),
    PendingBatch: _map_keys("batch", pending_mask="open"),
    ResultBatch: _map_keys("f", "g", "h", batch="rows"),
    StaleTrials: _map_keys(
        "ids", "hashes", "needs_objectives", "environments", min_tracked_id="floor"
    ),
    Batch: _map_keys("ids", "x", "kinds", "tags", "environment", "time", "context"),
    Queue: _map_keys("x", "kinds", "tags"),
}
# `State` derives these attributes for the caller, so they are not saved.
DERIVED_ATTRIBUTES: dict[type, tuple[str, ...]] = {Batch: ("columns", "search_x")}
VARIABLE_TYPES = {"real": Real, "integer": Integer, "ordinal": Ordinal, "categorical": Categorical}


def _migrate_version_1(tree: Tree) -> None:
    """Add what version 1 lacks: evaluation counts, the probability, a model and a preference."""
    environment = tree["episode"]
    environment["evaluation_count"] = None
    for past_environment in environment["legacy"]["past"]:
        past_environment["evaluation_count"] = 0
    environment["scene"]["space"]["feasibility_probability"] = 0.95
    environment["scene"]["space"] |= {"context": [], "types": [], "encoded_types": []}
    tree |= {"typed_domain": None, "has_datetimes": False}
    tree["model"] = {"memo": [], "late_batches": [], "unchanged_choice": None}
    tree["model"] |= {"observation_count": 0, "first_index": 0}
    objective_count = len(environment["scene"]["space"]["objectives"])
    tree["preference"] = {"weights": None, "upper_limits": np.full(objective_count, np.inf)}


# Each function updates a tree, in place, from the version that is its key to the next version.
MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _migrate_version_1}
