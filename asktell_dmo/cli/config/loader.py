"""Read a study file: the problem, the algorithm, the simulator and the settings of a run."""

import re
import reprlib
import tomllib
from pathlib import Path

import attrs

from asktell_dmo import detectors
from asktell_dmo.algorithms import resolve_algorithm, start
from asktell_dmo.cli.columns import ColumnSchema
from asktell_dmo.cli.config.problem import build_column_schema
from asktell_dmo.cli.config.schema import RunTable, StudyFile, VariableTable
from asktell_dmo.cli.config.simulator import build_simulator, compute_simulator_digest
from asktell_dmo.cli.structuring import structure
from asktell_dmo.coupling.driver import DEFAULT_FAILURE_LIMIT
from asktell_dmo.coupling.external.base import SubprocessSimulator
from asktell_dmo.coupling.progress import StagnationCriterion
from asktell_dmo.io.text import read_text
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.validation import check_integer

_DETECTORS = {"sentinels": detectors.Sentinels, "noisy-sentinels": detectors.NoisySentinels}
# Common causes of a TOML syntax error, by a pattern in the offending line.
_SYNTAX_HINTS = {
    r"[\u201c\u201d\u201e\u2018\u2019]": "use straight quotation marks",
    r'"[^"]*\\': "write a Windows path with forward slashes, or in single quotes",
    r"[\xa0\u200b\u202f]": "replace the no-break or zero-width space by an ordinary one",
    r"[\u2212\u2013]\d": "use a hyphen as the minus sign",
    r"=\s*-?\d+,\d": "use a decimal point",
    r'^[^"=#]*[^\x00-\x7f][^=]*=': "put a name with non-ASCII characters in quotes",
}


@attrs.frozen(kw_only=True)
class RunSettings:
    """The validated settings that only `run` needs.

    Attributes
    ----------
    changes
        The path of the table of changes, or None for a single step.
    table_options
        The `[run]` table, for the keys that control how that file is read.
    """

    evaluations: int
    first_evaluations: int
    patience: int
    stop: StagnationCriterion | None
    log_retention: int | None
    workers: int
    timeout: float | None
    retries: int
    changes: Path | None
    table_options: RunTable


@attrs.frozen
class StudyConfig:
    """A validated study file. `[simulator]` and `[run]` may be incomplete until `run` uses them."""

    path: Path
    schema: ColumnSchema
    algorithm: Algorithm
    _file: StudyFile

    @property
    def context(self) -> list[float]:
        """The values of the context variables until the first change."""
        return list(self._file.context.values())

    @property
    def default_values(self) -> dict[str, float | str]:
        """The values that variables had before an edit added them."""
        tables = {n: v for n, v in self._file.variables.items() if isinstance(v, VariableTable)}
        return {name: table.default for name, table in tables.items() if table.default is not None}

    @property
    def table_options(self) -> RunTable:
        """The keys that control how tables are read."""
        return self._file.run

    def create_initial_state(self, time: float = 0.0) -> State:
        """Return the initial state of the study."""
        return start(
            self.schema.space,
            self.algorithm,
            population=self._file.population,
            seed=self._file.seed,
            context=self.context,
            time=time,
        )

    def find_mismatch(self, state: State) -> str | None:
        """Return the first difference from `state` that an edit cannot bridge, or None."""
        old, new = state.space, self.schema.space
        matches = {
            # Without a name in common, the state belongs to another study.
            "variables": not set(old.variables).isdisjoint(new.variables),
            "objectives": not set(old.objectives).isdisjoint(new.objectives),
            "algorithm": state.algorithm == self.algorithm,
            "population": state.population_size == self._file.population,
            "seed": self._file.seed in (None, state.seed),
        }
        return next((setting for setting, is_match in matches.items() if not is_match), None)

    def get_run_settings(self) -> RunSettings:
        """Return the settings of a run. Raise `ArgumentError` if one is missing or invalid."""
        run, simulator = self._file.run, self._file.simulator
        if run.evaluations is None:
            raise ArgumentError("run.evaluations is missing")

        def check_count(key: str, value: int | None, default: int) -> int:
            return check_integer(f"run.{key}", default if value is None else value, 1)

        if isinstance(run.stop, str) and run.stop != "stagnation":
            raise ArgumentError(f'run.stop: expected "stagnation" or a table, got {run.stop!r}')
        stop = None if run.stop is None else StagnationCriterion()
        if run.stop is not None and not isinstance(run.stop, str):
            options = attrs.asdict(run.stop, filter=lambda _, value: value is not None)
            stop = StagnationCriterion(**options)
        retention = run.log_retention
        return RunSettings(
            stop=stop,
            log_retention=None if retention is None else check_count("log_retention", retention, 1),
            evaluations=check_integer("run.evaluations", run.evaluations, 1),
            first_evaluations=check_count(
                "first_evaluations", run.first_evaluations, run.evaluations
            ),
            patience=check_count("patience", run.patience, DEFAULT_FAILURE_LIMIT),
            workers=simulator.workers,
            timeout=simulator.timeout,
            retries=simulator.retries,
            changes=None if run.changes is None else self.path.parent / run.changes,
            table_options=run,
        )

    def build_simulator(self, work_directory: Path) -> SubprocessSimulator:
        """Build the simulator, whose evaluations run in subdirectories of `work_directory`."""
        return build_simulator(self._file.simulator, self.schema, self.path.parent, work_directory)

    def compute_simulator_digest(self, simulator: SubprocessSimulator) -> str:
        """Return a hash that changes when the simulator's settings or files are edited."""
        return compute_simulator_digest(self._file.simulator, simulator.command, self.path.parent)


def read_study(path: Path) -> StudyConfig:
    """Read the study file at `path`. Raise `ArgumentError`, naming the key, if it is invalid."""
    text = read_text(path)
    try:
        study_file = structure(tomllib.loads(text), StudyFile)
        algorithm = resolve_algorithm(study_file.algorithm)
        if study_file.detector:
            algorithm = attrs.evolve(algorithm, detector=_DETECTORS[study_file.detector]())
        return StudyConfig(path, build_column_schema(study_file), algorithm, study_file)
    except RecursionError:
        raise ArgumentError(f"{path}: nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise ArgumentError(f"{path}: {_describe_syntax_error(error)}") from None
    except ValueError as error:
        raise ArgumentError(f"{path}: {error}") from None


def _describe_syntax_error(error: tomllib.TOMLDecodeError) -> str:
    line = error.doc.split("\n")[error.lineno - 1][:200]
    hint = next((f"; {h}" for pattern, h in _SYNTAX_HINTS.items() if re.search(pattern, line)), "")
    return f"{error} in {reprlib.Repr(maxstring=80).repr(line)}{hint}" if line else str(error)
