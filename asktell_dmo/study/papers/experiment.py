"""The settings and the result of a paper's reproduction."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import attrs

from asktell_dmo.algorithms import ALGORITHMS
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.study.cases import Case
from asktell_dmo.study.comparison import MAX_RUNS, ExperimentRunner
from asktell_dmo.study.protocols import Protocol
from asktell_dmo.study.reporting.tables import Table
from asktell_dmo.study.results import Comparison
from asktell_dmo.values.validation import require_integer

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@attrs.frozen
class Experiment:
    """A paper's protocol and run counts. `tracker` has its own count, because it is the slowest."""

    runner: ExperimentRunner
    protocol: Protocol
    runs: int = attrs.field(validator=require_integer(1, MAX_RUNS))
    tracker_runs: int = attrs.field(validator=require_integer(1, MAX_RUNS))

    def compare_algorithms(
        self,
        cases: Sequence[Case],
        names: Sequence[str],
        variants: Mapping[str, Algorithm] | None = None,
    ) -> Comparison:
        """Run the named algorithms, followed by `variants`, with seeds from 1."""
        algorithms = {name: ALGORITHMS[name] for name in names} | dict(variants or {})
        seeds = {
            name: range(1, 1 + (self.tracker_runs if name == "tracker" else self.runs))
            for name in algorithms
        }
        return self.runner.run_cases(self.protocol, cases, algorithms, seeds)


@attrs.frozen
class Reproduction:
    """The results of a paper's experiments.

    Attributes
    ----------
    summary_tables, detail_tables
        Both are in the report. Only the former are printed in the terminal.
    figures
        The figures, by file name without the suffix.
    """

    main: Comparison
    ablation: Comparison | None
    summary_tables: Sequence[Table]
    detail_tables: Sequence[Table]
    figures: Mapping[str, Figure]

    @property
    def comparisons(self) -> list[Comparison]:
        return [self.main, self.ablation] if self.ablation else [self.main]
