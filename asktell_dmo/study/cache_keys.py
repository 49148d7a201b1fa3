"""Cache keys: digests of the settings, code and library versions that determine a run's result."""

import ast
import hashlib
import io
import sys
import sysconfig
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_INSTALL_DIRECTORIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_NUMERICAL_LIBRARIES = ("numpy", "scipy", "scikit-learn", "statsmodels", "moocore")


def compute_cache_key(value: object) -> str:
    """Return a digest of `value`, the code that it references, and the library versions."""
    buffer = io.BytesIO()
    pickler = _DeterministicPickler(buffer)
    pickler.dump([value, get_versions()])
    source_digests = b"".join(map(_hash_source_file, _find_source_files(pickler.module_names)))
    return hashlib.sha256(buffer.getvalue() + source_digests).hexdigest()


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of the packages that results depend on.

    This package's version ends in a digest of its files, since commits may have equal versions.
    """
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE_DIRECTORY.rglob("*")):
        if path.suffix in (".py", ".pyi", ".json"):
            digest.update(path.read_bytes())
    own_version = f"{version('asktell-dmo')}+{digest.hexdigest()[:10]}"
    return {"asktell-dmo": own_version} | {name: version(name) for name in _NUMERICAL_LIBRARIES}


class _DeterministicPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Serialises a value to bytes that are equal in every process. They are hashed, never loaded.

    Code from a script or notebook is serialised by value, with the globals that it uses. Imported
    code is serialised by name, and its module is added to `module_names`.
    """

    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.module_names: set[str] = set()

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type):
            self.module_names.add(value.__module__ or "__main__")  # It is None after `exec`.
        elif isinstance(value, ModuleType):
            self.module_names.add(value.__name__)
        elif isinstance(value, CodeType):  # Omit line numbers, which unrelated edits change.
            return [value.co_code, list(value.co_consts), list(value.co_names)]
        elif isinstance(value, set | frozenset):  # Iteration order depends on the hash seed.
            return sorted(map(compute_cache_key, value))
        elif type(value) is str:  # Pickle memoises strings by identity, not by equality.
            return value.encode(errors="backslashreplace")
        return None

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or not isinstance(value, type):
            return reduced
        # cloudpickle gives each class a random id, and generated methods contain hashes.
        members = {
            name: member
            for name, member in vars(value).items()
            if name in ("__call__", "__init__") or not name.startswith(("__", "_abc_"))
        }
        return tuple, ([value.__qualname__, *value.__bases__],), members


def _find_source_files(module_names: set[str]) -> list[Path]:
    """Return the files of the modules and of their transitive imports, except installed code's."""
    unvisited, paths = set(module_names), dict[str, Path]()
    while unvisited:
        name = unvisited.pop()
        if name in paths or not (path := _find_module_file(name)):
            continue
        paths[name] = path
        if path.suffix == ".py" and not any(map(path.is_relative_to, _INSTALL_DIRECTORIES)):
            unvisited |= _parse_imports(path.read_bytes(), sys.modules[name].__package__)
    return [paths[name] for name in sorted(paths)]


def _find_module_file(name: str) -> Path | None:
    """Return a loaded module's file. `__main__` is hashed by value, and this package by version."""
    if name == "__main__" or name.partition(".")[0] == _PACKAGE_DIRECTORY.name:
        return None
    path = getattr(sys.modules.get(name), "__file__", None)
    return Path(path) if path and Path(path).is_file() else None


def _parse_imports(source: bytes, package: str | None) -> set[str]:
    """Return every name in `source` that may denote an imported module."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            names |= {parent, *(f"{parent}.{alias.name}" for alias in node.names)}
    return names


@cache  # A process keeps running the code that it first imported, even if the file changes.
def _hash_source_file(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()
