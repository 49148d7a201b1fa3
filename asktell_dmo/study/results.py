"""The outcomes of all runs in a comparison, and their table."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from asktell_dmo.study.cases import Case
from asktell_dmo.study.indicators import Summary
from asktell_dmo.study.protocols import Protocol
from asktell_dmo.study.runs import RunFailure, RunResult

# The case label, the algorithm name and the seed.
type RunKey = tuple[str, str, int]

_COST_COLUMNS = (
    "evaluations",
    "constraint_only_evaluations",
    "seconds",
    "response_seconds",
    "scoring_seconds",
)
_METRIC_COLUMNS = (*attrs.fields_dict(Summary), "feasible_share", *_COST_COLUMNS)


@attrs.frozen(eq=False)
class Comparison:
    """The outcome of every run.

    Attributes
    ----------
    seeds
        The seeds of each algorithm, by name. The first algorithm is the baseline.
    union_scored_labels
        The labels of the cases without a true front, which were scored against the union front.
    """

    protocol: Protocol
    cases: Sequence[Case]
    seeds: Mapping[str, range]
    outcomes: Mapping[RunKey, RunResult | RunFailure]
    union_scored_labels: frozenset[str]

    @property
    def algorithm_names(self) -> list[str]:
        return list(self.seeds)

    @property
    def failures(self) -> dict[RunKey, RunFailure]:
        return {
            key: outcome
            for key, outcome in self.outcomes.items()
            if isinstance(outcome, RunFailure)
        }

    def get_runs(self, case: Case, algorithm_name: str) -> dict[int, RunResult]:
        """Return the completed runs of one algorithm on `case`, by seed."""
        return {
            seed: outcome
            for seed in self.seeds[algorithm_name]
            if isinstance(outcome := self.outcomes[case.label, algorithm_name, seed], RunResult)
        }

    def get_first_runs(self, case: Case) -> dict[str, RunResult]:
        """Return each algorithm's first run on `case`, if it completed. It retains its fronts."""
        return {
            name: outcome
            for name, seeds in self.seeds.items()
            if isinstance(outcome := self.outcomes[case.label, name, seeds[0]], RunResult)
        }

    @cached_property
    def table(self) -> Any:
        """A `pandas.DataFrame` with a row per run. A failed run has NaN metrics and an `error`."""
        import pandas as pd

        rows = [
            {"case": case.label, "problem": case.name, "algorithm": name, "seed": seed}
            | _get_metrics(self.outcomes[case.label, name, seed])
            for case in self.cases
            for name, seeds in self.seeds.items()
            for seed in seeds
        ]
        return pd.DataFrame(rows)


def _get_metrics(outcome: RunResult | RunFailure) -> dict[str, Any]:
    if isinstance(outcome, RunFailure):
        return dict.fromkeys(_METRIC_COLUMNS, np.nan) | {"error": outcome.reason}
    return {
        **attrs.asdict(outcome.summary),
        "feasible_share": outcome.feasible_fractions.mean(),
        **{column: getattr(outcome, column) for column in _COST_COLUMNS},
        "error": "",
    }
