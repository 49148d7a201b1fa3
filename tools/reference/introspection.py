"""Read signatures and members in a form that is the same on every Python and NumPy version."""

import ast
import inspect
from annotationlib import Format
from functools import cached_property
from textwrap import dedent
from typing import is_protocol

import attrs

from tools.reference.catalog import INTERNAL_NAMES


@attrs.frozen(repr=False)
class _Literal:
    """A default value that a signature prints as `text`."""

    text: str

    def __repr__(self):
        return self.text


def _normalize_default(value):
    """Replace defaults whose repr is a memory address, or an internal sentinel."""
    if inspect.isroutine(value) or inspect.isclass(value):
        return value if value is inspect.Parameter.empty else _Literal(value.__name__)
    if value is attrs.NOTHING or " at 0x" in repr(value) or "\n" in repr(value):
        return _Literal("...")
    return value


def has_public_constructor(cls):
    """Return whether users call `cls`, as opposed to receiving, subclassing or catching it."""
    if is_protocol(cls) or inspect.isabstract(cls) or issubclass(cls, BaseException):
        return False
    return cls.__name__ not in INTERNAL_NAMES


def get_signature(function):
    """Return the signature of a function, method or class, without `self` and `cls`."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(default=_normalize_default(parameter.default))
        for parameter in signature.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    if not inspect.isclass(function):
        return signature.replace(parameters=parameters)
    # attrs evaluates the annotations of `__init__`, and NumPy's aliases differ between versions.
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def _parse_docstrings(cls):
    """Return the docstring of each function in the source of `cls`, by name."""
    (definition,) = ast.parse(dedent(inspect.getsource(cls))).body
    functions = [node for node in definition.body if isinstance(node, ast.FunctionDef)]
    return {function.name: ast.get_docstring(function) or "" for function in functions}


def list_members(cls, documented_classes):
    """Return the public methods and properties of `cls`, by name. A method is
    represented by its function, and a property by its docstring.

    Members of a base in `documented_classes` are omitted, because that base's entry has them.
    """
    package = cls.__module__.partition(".")[0]
    bases = [base for base in cls.__mro__ if base.__module__.partition(".")[0] == package]
    inherited = {name for base in bases[1:] if base in documented_classes for name in dir(base)}
    members = {}
    for base in reversed(bases):
        for name, member in vars(base).items():
            if name in inherited or name.startswith("_"):
                continue
            if isinstance(member, property | cached_property):
                members[name] = inspect.getdoc(member) or ""
            elif inspect.ismemberdescriptor(member) and name in (
                docstrings := _parse_docstrings(base)
            ):
                # In a slotted class, attrs replaces a cached property with a slot.
                members[name] = docstrings[name]
            elif isinstance(member, classmethod | staticmethod) or inspect.isfunction(member):
                members[name] = inspect.unwrap(member)
    return {
        name: member
        for name, member in members.items()
        if f"{cls.__name__}.{name}" not in INTERNAL_NAMES
    }
