"""Serialise an algorithm as component names and settings. Only built-in ones can be rebuilt."""

from typing import Any

import attrs
import numpy as np

from asktell_dmo import detectors, optimizers, responses
from asktell_dmo.kernel import interfaces
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.storage.container import make_damage_error
from asktell_dmo.values.errors import ArgumentError, StorageError

# The module that exports each name. A component is imported only when it is looked up.
_REGISTRY = {"Algorithm": interfaces} | {
    name: package for package in (optimizers, responses, detectors) for name in package.__all__
}
_NAME_KEY = "part"
_SETTINGS_KEY = "settings"
_CUSTOM_COMPONENT = {_NAME_KEY: None}
_MAX_NESTING = 100


def serialize_component(component: Any) -> Any:
    """Return the description of a component or setting, as plain values."""
    if component is None or isinstance(component, bool | int | float | str):
        return component
    if isinstance(component, tuple | list):
        return [serialize_component(item) for item in component]
    if isinstance(component, np.ndarray | np.generic):
        return component.tolist()
    name = getattr(component, "__name__", type(component).__name__)
    if _find_builtin(name) is component:
        return {_NAME_KEY: name}
    if _find_builtin(name) is type(component):
        settings = attrs.asdict(component, recurse=False)
        serialized = {key: serialize_component(value) for key, value in settings.items()}
        return {_NAME_KEY: name, _SETTINGS_KEY: serialized}
    return _CUSTOM_COMPONENT


def deserialize_algorithm(description: Any, algorithm: Algorithm | None) -> Algorithm:
    """Build the described algorithm, or check that the caller's `algorithm` matches it."""
    _check_description(description)
    if not isinstance(description, dict) or description[_NAME_KEY] != "Algorithm":
        raise make_damage_error("it describes no algorithm")
    saved_settings = description.get(_SETTINGS_KEY, {})
    if saved_settings.keys() != attrs.fields_dict(Algorithm).keys():
        raise make_damage_error("the algorithm has missing or unknown keys")
    if algorithm is None:
        return _build_component(description)
    for key, setting in serialize_component(algorithm)[_SETTINGS_KEY].items():
        if saved_settings[key] != setting:
            raise StorageError(
                f"algorithm: expected the algorithm that was saved, whose {key} is "
                f"{_format_description(saved_settings[key])}, "
                f"got one with {_format_description(setting)}"
            )
    return algorithm


def _find_builtin(name: str) -> Any:
    return getattr(_REGISTRY[name], name) if name in _REGISTRY else None


def _check_description(description: Any, depth: int = 0) -> None:
    """Check the structure first, so that an error inside a component is never called damage."""
    if depth > _MAX_NESTING or isinstance(description, np.ndarray):
        raise make_damage_error("a component's settings are malformed")
    children = description if isinstance(description, list) else []
    if isinstance(description, dict):
        name, settings = description.get(_NAME_KEY, 0), description.get(_SETTINGS_KEY, {})
        if not (isinstance(name, str | None) and isinstance(settings, dict)):
            raise make_damage_error("a component has no valid name and settings")
        children = list(settings.values())
    for child in children:
        _check_description(child, depth + 1)


def _build_component(description: Any) -> Any:
    if isinstance(description, list):
        return tuple(map(_build_component, description))
    if not isinstance(description, dict):
        return description
    if (name := description[_NAME_KEY]) is None:
        raise StorageError(
            "its algorithm has a custom component, and a file holds no code; "
            "pass the algorithm again, as load(path, algorithm=...)"
        )
    if (builtin := _find_builtin(name)) is None:
        raise StorageError(f"it uses {name!r}, which this release does not have")
    if _SETTINGS_KEY not in description:
        return builtin
    settings = {key: _build_component(value) for key, value in description[_SETTINGS_KEY].items()}
    if not attrs.has(builtin) or not _accepts_settings(builtin, settings):
        raise StorageError(f"{name} does not have the saved settings {sorted(settings)}")
    try:
        return builtin(**settings)
    except ArgumentError as error:
        raise StorageError(f"a saved setting of {name} is invalid: {error}") from error


def _accepts_settings(cls: Any, settings: dict[str, Any]) -> bool:
    fields = attrs.fields_dict(cls)
    required = {name for name, field in fields.items() if field.default is attrs.NOTHING}
    return required <= settings.keys() <= fields.keys()


def _format_description(description: Any) -> str:
    if description == _CUSTOM_COMPONENT:
        return "a custom component"
    if not isinstance(description, dict):
        return str(description)
    settings = description.get(_SETTINGS_KEY, {})
    arguments = (f"{key}={_format_description(value)}" for key, value in settings.items())
    return f"{description[_NAME_KEY]}({', '.join(arguments)})"
