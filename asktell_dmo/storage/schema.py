"""Convert between a state and the tree of plain values and arrays in `schema_definition`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import attrs
import cattrs
import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.kernel.state import State
from asktell_dmo.kernel.transitions import KernelState
from asktell_dmo.storage.components import deserialize_algorithm, serialize_component
from asktell_dmo.storage.container import VERSION, make_damage_error
from asktell_dmo.storage.schema_definition import (
    DERIVED_ATTRIBUTES,
    KEYS,
    MIGRATIONS,
    VARIABLE_TYPES,
    Tree,
)
from asktell_dmo.storage.validation import check_consistency
from asktell_dmo.values.errors import StorageError, format_list, translate_memory_error
from asktell_dmo.values.memo import Memo
from asktell_dmo.values.records import Flags, Floats, Hashes, Ints, Mask
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import check_integer

# Looked up by alias, because what `NDArray` expands to differs between NumPy versions.
_DTYPES = {Floats: np.float64, Ints: np.int64, Mask: np.bool_, Hashes: np.uint64, Flags: np.uint8}


@translate_memory_error
def serialize_state(state: State) -> Tree:
    """Return the tree of `state` in the current format version."""
    kernel = state.kernel.replace_trials(state.kernel.trials.canonicalize())
    return {"version": VERSION, **_get_writer().unstructure(kernel)}


@translate_memory_error
def deserialize_state(tree: Any, algorithm: Algorithm | None) -> State:
    """Return the state of a `tree` of any released version. The tree is modified.

    `algorithm` is required only if the saved one has a custom component. Raise `StorageError` if
    the tree is invalid, does not match `algorithm`, or needs a library that cannot be imported.
    """
    reader = _get_reader()  # Outside `_report_damage`: a failure here is not caused by the file.
    try:
        with _report_damage():
            version = check_integer("version", tree.pop("version", 1), 1, VERSION)
            for old_version in range(version, VERSION):
                MIGRATIONS[old_version](tree)
            description = tree["algorithm"]
        tree["algorithm"] = deserialize_algorithm(description, algorithm)
        with _report_damage():
            kernel = reader.structure(tree, KernelState)
            check_consistency(kernel)
        kernel.algorithm.prepare(kernel.environment.scene)
    except ImportError as error:
        raise StorageError(
            f"its algorithm needs a library that cannot be imported: {error}"
        ) from error
    return State(kernel)


@contextmanager
def _report_damage() -> Iterator[None]:
    """Convert the exceptions that a tree with wrong keys, types or values causes."""
    try:
        yield
    except KeyError as error:
        raise make_damage_error(f"the key {error} is missing") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise make_damage_error(error) from error


@cache
def _get_writer() -> cattrs.Converter:
    converter = cattrs.Converter()
    converter.register_unstructure_hook_func(_DTYPES.__contains__, lambda array: array)
    # As pairs, so that a caller's memo key, such as "$array", is never a key of the tree.
    converter.register_unstructure_hook(Memo, lambda memo: list(memo.items()))
    converter.register_unstructure_hook(Algorithm, serialize_component)
    converter.register_unstructure_hook_factory(
        KEYS.__contains__,
        lambda cls: make_dict_unstructure_fn(cls, converter, **_make_overrides(cls)),
    )
    converter.register_unstructure_hook(Space, _serialize_space)
    return converter


@cache
def _get_reader() -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook_factory(
        _DTYPES.__contains__, lambda alias: partial(_check_array, _DTYPES[alias])
    )
    converter.register_structure_hook(Memo, lambda pairs, _: Memo(dict(pairs)))
    converter.register_structure_hook(Algorithm, lambda algorithm, _: algorithm)
    converter.register_structure_hook_factory(
        KEYS.__contains__, lambda cls: _make_record_reader(cls, converter)
    )
    converter.register_structure_hook(Space, _deserialize_space)
    for cls in KEYS:
        converter.get_structure_hook(cls)
    return converter


def _make_overrides(cls: type) -> dict[str, Any]:
    """Return the cattrs overrides that rename attributes. Every attribute must have a key."""
    derived_names = DERIVED_ATTRIBUTES.get(cls, ())
    return {
        name: override(omit=True) if name in derived_names else override(rename=KEYS[cls][name])
        for name in attrs.fields_dict(cls)
    }


@cache  # cattrs asks again for every field of this type.
def _make_record_reader(cls: type, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    structure: Any = make_dict_structure_fn(cls, converter, **_make_overrides(cls))
    keys = set(KEYS[cls].values())
    return lambda node, _: structure(_check_keys(node, keys), cls)


def _check_keys(node: Tree, keys: set[str]) -> Tree:
    """Require exactly `keys`, so that a field's default never replaces a lost value."""
    if node.keys() != keys:
        raise ValueError(f"missing or unknown keys: {format_list(sorted(node.keys() ^ keys))}")
    return node


def _check_array(dtype: type, value: Any, _: Any) -> Any:
    if not isinstance(value, np.ndarray) or value.dtype != dtype:
        raise TypeError(f"expected an array of {dtype.__name__}")
    return value


def _serialize_space(space: Space) -> Tree:
    linear = space.linear and (space.linear.A, space.linear.lb, space.linear.ub)
    values: Tree = attrs.asdict(space, recurse=False) | {"linear": linear}
    type_keys = {cls: key for key, cls in VARIABLE_TYPES.items()}
    for name in ("types", "encoded_types"):
        values[name] = [(type_keys[type(v)], attrs.asdict(v)) for v in getattr(space, name)]
    return {KEYS[Space][name]: value for name, value in values.items()}


def _deserialize_space(node: Tree, _: Any) -> Space:
    _check_keys(node, set(KEYS[Space].values()))
    values = {name: node[key] for name, key in KEYS[Space].items()}
    for name in ("types", "encoded_types"):
        values[name] = [VARIABLE_TYPES[key](**fields) for key, fields in values[name]]
    return Space.restore(**values)
