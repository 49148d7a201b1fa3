"""Read the evaluation log as arrays. It takes no lock, and works beside a live writer."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from asktell_dmo.storage import log_tables
from asktell_dmo.storage.log_tables import Row, Rows
from asktell_dmo.storage.log_values import EvaluationLog, LoggedEvaluations, LoggedStep
from asktell_dmo.storage.log_writer import read_identity
from asktell_dmo.storage.recovery import get_journal_path, parse_journal, read_journal_bytes
from asktell_dmo.storage.state_file import check_path, read_state_file
from asktell_dmo.values.errors import StorageError
from asktell_dmo.values.records import Floats

__all__ = [
    "EvaluationLog",
    "LoggedEvaluations",
    "LoggedStep",
    "get_log_version",
    "read_evaluation_log",
]

_OUTPUT_GROUPS = {"f": "objectives", "g": "inequalities", "h": "equalities"}
_NAME_GROUPS = ("variables", "context", *_OUTPUT_GROUPS.values())
_BUSY_TIMEOUT = 30.0


def _resolve_paths(path: object) -> tuple[Path, Path]:
    """Return the paths of the state file and of the log, given either."""
    source = check_path("path", path)
    if source.suffix == log_tables.SUFFIX and not log_tables.get_log_path(source).exists():
        return source.with_suffix(""), source.resolve()
    return source, log_tables.get_log_path(source)


def get_log_version(path: str | os.PathLike[str]) -> Hashable:
    """Return a value that changes whenever the log's content may have changed."""
    state_path, log_path = _resolve_paths(path)
    version = []
    for file in (state_path, get_journal_path(state_path), log_path):
        with suppress(OSError):
            status = file.stat()
            version.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return tuple(version)


def read_evaluation_log(path: str | os.PathLike[str]) -> EvaluationLog:
    """Read the log of a checkpoint, given the path of either. Raise `StorageError` if invalid."""
    state_path, log_path = _resolve_paths(path)
    if not log_path.is_file():
        raise StorageError(
            f"cannot read the evaluation log {log_path}: no such file. A log is written by the "
            "commands, and by run and Controller with a checkpoint"
        )
    try:
        return _build_log(_read_rows(state_path, log_path, state_path == Path(path)))
    except (StorageError, OSError, sqlite3.OperationalError) as error:
        raise StorageError(f"cannot read the evaluation log {log_path}: {error}") from error
    except (sqlite3.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise StorageError(
            f"cannot read the evaluation log {log_path}: it is damaged or of another kind ({error})"
        ) from error


def _read_rows(state_path: Path, log_path: Path, requires_match: bool) -> Rows:
    # SQLite cannot create its shared-memory file in a read-only directory.
    is_frozen = not (os.access(log_path.parent, os.W_OK) or Path(f"{log_path}-wal").exists())
    uri = f"{log_path.as_uri()}?mode=ro&immutable={is_frozen:d}"
    with closing(
        sqlite3.connect(uri, timeout=_BUSY_TIMEOUT, uri=True, autocommit=True)
    ) as connection:
        identity = read_identity(connection)
        # The journal is read before the tables, since a compaction moves records to them.
        records = parse_journal(read_journal_bytes(state_path)).records
        if identity is None and not records:
            raise StorageError("it is empty")
        if identity and _is_foreign(state_path, identity, bool(records)):
            if requires_match:
                raise StorageError(
                    f"it belongs to another state than {state_path}; pass the log's own path"
                )
            records = ()
        rows = log_tables.collect_rows(records)
        connection.execute("BEGIN")
        if read_identity(connection):
            for table, recent_rows in rows.items():
                stored_rows = connection.execute(f"SELECT * FROM {table}")
                rows[table] = {row[0]: row for row in stored_rows} | recent_rows
    return rows


def _is_foreign(state_path: Path, identity: tuple[str | None, int], has_records: bool) -> bool:
    try:
        with state_path.open("rb") as file:
            state = read_state_file(file, None)
    except OSError, StorageError:  # Missing, or with a custom component. The log stands alone.
        return False
    seed, evaluations = identity
    is_ahead = evaluations > state.evaluations and not has_records
    return seed not in (None, str(state.seed)) or is_ahead


class _Decoder:
    """Decodes BLOBs into the union of the columns of all layouts."""

    def __init__(self, rows: Rows) -> None:
        self._layout_ids = {key: row[1] for key, row in sorted(rows["environments"].items())}
        self.layouts = {
            key: json.loads(rows["layouts"][key][1])
            for key in dict.fromkeys(self._layout_ids.values())
        }
        self.names = {
            group: tuple(
                dict.fromkeys(n for layout in self.layouts.values() for n in layout[group])
            )
            for group in _NAME_GROUPS
        }
        self.labels: dict[str, list[Any]] = {}
        for layout in self.layouts.values():
            for name, labels in layout["labels"].items():
                self.labels[name] = list(dict.fromkeys([*self.labels.get(name, ()), *labels]))

    def merge_mappings(self, key: str) -> dict[str, Any]:
        return {k: v for layout in self.layouts.values() for k, v in layout[key].items()}

    def decode_matrices(
        self, blobs: Sequence[bytes | None], environments: Sequence[int], *groups: str
    ) -> list[Floats]:
        """Return a matrix for each of `groups`, whose values are concatenated in each BLOB."""
        matrices = [np.full((len(blobs), len(self.names[group])), np.nan) for group in groups]
        indices_by_layout = defaultdict(list)
        for index, (blob, environment) in enumerate(zip(blobs, environments, strict=True)):
            if blob and environment in self._layout_ids:
                indices_by_layout[self._layout_ids[environment]].append(index)
        for layout_id, indices in indices_by_layout.items():
            layout = self.layouts[layout_id]
            data = b"".join([blobs[index] or b"" for index in indices])
            values = np.frombuffer(data, "<f8").reshape(len(indices), -1)
            ends = np.cumsum([len(layout[group]) for group in groups])[:-1]
            for group, matrix, block in zip(
                groups, matrices, np.split(values, ends, axis=1), strict=True
            ):
                positions = {name: index for index, name in enumerate(self.names[group])}
                matrix[np.ix_(indices, [positions[name] for name in layout[group]])] = block
                for name, labels in layout["labels"].items() if group == "variables" else ():
                    codes = np.array([self.labels[name].index(label) for label in labels])
                    old_codes = np.nan_to_num(matrix[indices, positions[name]]).astype(int)
                    matrix[indices, positions[name]] = codes.take(old_codes, mode="clip")
        return matrices

    def decode_outputs(
        self, blobs: Sequence[bytes | None], environments: Sequence[int]
    ) -> list[Floats]:
        return self.decode_matrices(blobs, environments, *_OUTPUT_GROUPS.values())

    def decode_fronts(self, blobs: Sequence[bytes], environments: Sequence[int]) -> list[Floats]:
        layouts = [self.layouts[self._layout_ids[key]] for key in environments]
        fronts = []
        for blob, layout in zip(blobs, layouts, strict=True):
            names, all_names = layout["objectives"], self.names["objectives"]
            values = np.frombuffer(blob, "<f8").reshape(-1, len(names))
            fronts.append(np.full((len(values), len(all_names)), np.nan))
            fronts[-1][:, [all_names.index(name) for name in names]] = values
        return fronts


def _get_columns(table: str, rows: Sequence[Row]) -> dict[str, list[Any]]:
    names = log_tables.COLUMNS[table]
    return {name: [row[index] for row in rows] for index, name in enumerate(names)}


def _select_columns(rows: Rows, table: str, keys: Sequence[int]) -> dict[str, list[Any]]:
    missing_row = (None,) * len(log_tables.COLUMNS[table])
    return _get_columns(table, [rows[table].get(key, missing_row) for key in keys])


def _build_log(rows: Rows) -> EvaluationLog:
    decoder = _Decoder(rows)
    signs = decoder.merge_mappings("signs")
    return EvaluationLog(
        **decoder.names,
        signs=np.array([signs[name] for name in decoder.names["objectives"]]),
        labels=decoder.labels,
        has_datetimes=any(layout["has_datetimes"] for layout in decoder.layouts.values()),
        evaluations=_build_evaluations(rows, decoder),
        steps=_build_steps(rows, decoder),
        limited_outputs=decoder.merge_mappings("limited_outputs"),
    )


def _build_evaluations(rows: Rows, decoder: _Decoder) -> LoggedEvaluations:
    # A result lacks its candidate if that was already late when the log began, or was deleted.
    ids = sorted(rows["results"].keys() & rows["candidates"].keys())
    results, candidates = (_select_columns(rows, table, ids) for table in ("results", "candidates"))
    indices = candidates["environment"]
    environments = _select_columns(rows, "environments", indices)
    x = [new or old for new, old in zip(results["adjusted_x"], candidates["x"], strict=True)]
    f, g, h = decoder.decode_outputs(results["outputs"], indices)
    return LoggedEvaluations(
        ids=np.array(ids, np.int64),
        environment=np.array(indices, np.int64),
        time=np.array(environments["time"], float),
        context=decoder.decode_matrices(environments["context"], indices, "context")[0],
        x=decoder.decode_matrices(x, indices, "variables")[0],
        f=f,
        g=g,
        h=h,
        reason=candidates["reason"],
        failure=results["failure"],
        seconds=np.array(results["seconds"], float),
        recorded_at=np.array(results["recorded_at"], float),
        extra_outputs=[text and json.loads(text) for text in results["extra_outputs"]],
    )


def _build_steps(rows: Rows, decoder: _Decoder) -> list[LoggedStep]:
    indices = sorted(rows["steps"].keys() & rows["environments"].keys())
    steps: dict[str, Any] = _select_columns(rows, "steps", indices)
    environments = _select_columns(rows, "environments", indices)
    steps["time"] = environments["time"]
    (steps["context"],) = decoder.decode_matrices(environments["context"], indices, "context")
    for name, source in (("x", steps), ("lower", environments), ("upper", environments)):
        (steps[name],) = decoder.decode_matrices(source[name], indices, "variables")
    steps["f"], steps["g"], steps["h"] = decoder.decode_outputs(steps.pop("outputs"), indices)
    steps["front_f"] = decoder.decode_fronts(steps["front_f"], indices)
    steps["progress"] = [np.frombuffer(b or b"", "<f8").reshape(-1, 2) for b in steps["progress"]]
    steps["is_stagnant"] = map(bool, steps["is_stagnant"])
    for name in ("seconds", "library_seconds"):
        steps[name] = np.array(steps[name], float).tolist()
    return [
        LoggedStep(**dict(zip(steps, row, strict=True)))
        for row in zip(*steps.values(), strict=True)
    ]
