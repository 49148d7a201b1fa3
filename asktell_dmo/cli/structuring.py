"""Structure parsed TOML and JSON into attrs classes, with strict types and located errors.

By default cattrs coerces values (`"3"` to `3`, `"abc"` to a list). The hooks here check the type
first, and `structure` turns the first failure into an `ArgumentError` that names the key's path.
"""

import json
import sys
from collections.abc import Callable, Collection, Iterable
from types import NoneType
from typing import Any, Literal, Union, get_args, get_origin

import attrs
import cattrs
from cattrs.cols import list_structure_factory, mapping_structure_factory
from cattrs.gen import make_dict_structure_fn

from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.validation import make_argument_error

type _Hook = Callable[[Any, Any], Any]

_DESCRIPTIONS = {
    bool: "true or false",
    int: "an integer",
    float: "a finite number",
    str: "a string in quotes",
    list: "a list",
    dict: "a table of names and values",
}


def parse_json(text: str | bytes) -> Any:
    """Return the JSON value in `text`, or raise `ArgumentError`."""
    try:
        return _decoder.decode(text if isinstance(text, str) else text.decode("utf-8-sig"))
    except RecursionError:
        raise ArgumentError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise ArgumentError(f"expected JSON: {error}") from None


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Reject conflicting duplicates of a key, of which `json` would silently keep the last."""
    result = dict(pairs)
    if len(result) < len(pairs):
        for key, value in pairs:
            if value is not result[key] and value != result[key]:
                raise ValueError(f"the key {key!r} has two values")
    return result


_decoder = json.JSONDecoder(object_pairs_hook=_build_object)


def structure[Target](value: Any, target: type[Target], path: str = "") -> Target:
    """Convert `value` to `target`. A null counts as an absent key.

    Raises
    ------
    ArgumentError
        For the first unknown key, missing key or wrong type. Its location starts with `path`.
    """
    try:
        return _converter.structure(value, target)
    except (cattrs.BaseValidationError, _UnlocatedError) as error:
        raise _locate_error(error, path) from None


def check_keys(path: str, keys: Iterable[str], known_keys: Iterable[str]) -> None:
    """Raise `ArgumentError`, with a spelling suggestion, for a key outside `known_keys`."""
    known = dict.fromkeys(known_keys)
    for key in keys:
        if key not in known:
            raise _make_key_error(path, key, known)


def _make_key_error(path: str, key: str, known_keys: Collection[str]) -> ArgumentError:
    location = f"key in {path}" if path else "key"
    if not known_keys:
        return ArgumentError(f"{location}: expected none, got {key!r}")
    return make_unknown_name_error(location, key, known_keys)


class _UnlocatedError(Exception):
    """A hook's failure. Hooks do not know their path, so the message is built afterwards."""

    def __init__(self, make_error: Callable[[str], ArgumentError]) -> None:
        self.make_error = make_error


def _locate_error(error: BaseException, path: str) -> BaseException:
    """Descend to the first leaf of an exception group, extending `path` by cattrs' notes."""
    for note in getattr(error, "__notes__", ()):
        if isinstance(note, cattrs.AttributeValidationNote):
            path = _join_path(path, note.name)
        elif isinstance(note, cattrs.IterableValidationNote):
            key = note.index
            path = _join_path(path, key) if isinstance(key, str) else f"{path}[{key}]"
    if isinstance(error, cattrs.BaseValidationError):
        return _locate_error(error.exceptions[0], path)
    return error.make_error(path) if isinstance(error, _UnlocatedError) else error


def _join_path(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _make_type_error(expected: str, value: Any) -> _UnlocatedError:
    return _UnlocatedError(lambda path: make_argument_error(path or "top level", expected, value))


def _get_parsed_type(target: Any) -> type:
    """Return the type that a TOML or JSON parser produces for `target`."""
    return dict if attrs.has(target) else get_origin(target) or target


def _has_type(value: Any, parsed_type: type) -> bool:
    if parsed_type is float:
        return type(value) in (int, float) and abs(value) <= sys.float_info.max
    if parsed_type is int and type(value) is float:
        return value.is_integer()  # MATLAB, R and pandas write the id 0 as 0.0.
    return type(value) is parsed_type


def _check_type(value: Any, parsed_type: type) -> None:
    if not _has_type(value, parsed_type):
        raise _make_type_error(_DESCRIPTIONS[parsed_type], value)


def _structure_scalar(value: Any, target: type) -> Any:
    _check_type(value, target)
    if target is str and "\0" in value:
        raise _make_type_error("a string without a NUL character", value)
    return target(value)


def _structure_literal(value: Any, target: Any) -> Any:
    if value not in get_args(target):
        raise _UnlocatedError(lambda path: make_unknown_name_error(path, value, get_args(target)))
    return value


def _make_collection_hook(target: Any) -> _Hook:
    parsed_type = _get_parsed_type(target)
    factory = list_structure_factory if parsed_type is list else mapping_structure_factory
    structure_items = factory(target, _converter)

    def structure_collection(value: Any, _: Any) -> Any:
        _check_type(value, parsed_type)
        return structure_items(value, target)

    return structure_collection


def _make_union_hook(target: Any) -> _Hook:
    """Return a hook that selects the member by the parsed type of the value."""
    members = [member for member in get_args(target) if member is not NoneType]
    is_optional = NoneType in get_args(target)

    def structure_union(value: Any, _: Any) -> Any:
        if value is None and is_optional:
            return None
        for member in members:
            if len(members) == 1 or _has_type(value, _get_parsed_type(member)):
                return _converter.structure(value, member)
        expected = " or ".join(_DESCRIPTIONS[_get_parsed_type(member)] for member in members)
        raise _make_type_error(expected, value)

    return structure_union


def _make_class_hook(target: Any) -> _Hook:
    fields = attrs.fields_dict(target)
    required = [name for name, field in fields.items() if field.default is attrs.NOTHING]
    structure_fields = make_dict_structure_fn(target, _converter)

    def structure_class(value: Any, _: Any) -> Any:
        _check_type(value, dict)
        # An unknown key comes first, because it is often the missing key, misspelt.
        if unknown := [key for key in value if key not in fields]:
            raise _UnlocatedError(lambda path: _make_key_error(path, unknown[0], fields))
        if missing := [name for name in required if value.get(name) is None]:
            raise _UnlocatedError(
                lambda path: ArgumentError(f"{_join_path(path, missing[0])} is missing")
            )
        return structure_fields({k: v for k, v in value.items() if v is not None}, target)

    return structure_class


def _has_origin(*origins: Any) -> Callable[[Any], bool]:
    return lambda target: get_origin(target) in origins


_converter = cattrs.Converter()
_converter.register_structure_hook_func(_has_origin(Literal), _structure_literal)
_converter.register_structure_hook_factory(attrs.has, _make_class_hook)
_converter.register_structure_hook_factory(_has_origin(Union), _make_union_hook)
_converter.register_structure_hook_factory(_has_origin(list, dict), _make_collection_hook)
for _scalar_type in (bool, int, float, str):
    _converter.register_structure_hook(_scalar_type, _structure_scalar)
