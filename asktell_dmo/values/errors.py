"""The library's exceptions and warnings."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import wraps


class Error(Exception):
    """Base of the library's errors. The call that raised it changed nothing."""


class ArgumentError(Error, ValueError):
    """An argument has an invalid type, shape or value."""


class IdError(ArgumentError):
    """An id is unknown, is no longer pending, or belongs to another branch of states."""


class NoFeasibleSolution(Error):
    """No solution of this environment satisfies the constraints, or the `limits` of `choose`."""


class ContractError(Error):
    """A component returned a value that violates its interface."""


class StorageError(Error):
    """A state could not be saved or loaded."""


class ResourceError(Error):
    """A call ran out of memory, or the mixed-integer solver reached its node limit."""


class SimulatorError(Error):
    """A simulator returned no result."""


class OutageError(SimulatorError):
    """The simulator's environment failed, not the candidate, which therefore stays pending."""


class AdjustmentWarning(UserWarning):
    """An `x` passed to `tell` is invalid by more than rounding, so its evaluation has failed."""


class ObservationWarning(UserWarning):
    """`State.add_observations` skipped rows with a missing or invalid value."""


def translate_memory_error[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Decorate a public call so that it raises `ResourceError` instead of `MemoryError`."""

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except MemoryError as error:
            raise make_memory_error(function.__qualname__, error) from error

    return wrapper


def make_memory_error(call_name: str, cause: MemoryError) -> ResourceError:
    """Return the error for a public call that ran out of memory."""
    return ResourceError(
        f"{call_name} ran out of memory ({str(cause) or 'allocation failed'}); free some memory, "
        "or use a smaller population, fewer variables or fewer constraints"
    )


def make_unknown_name_error(argument: str, name: object, known: Iterable[str]) -> ArgumentError:
    """Return the error for a `name` that is not in `known`, suggesting the closest match."""
    spellings = {choice.casefold(): choice for choice in known}
    matches = get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5)
    hint = f"; did you mean {spellings[matches[0]]!r}?" if matches else ""
    return ArgumentError(
        f"{argument}: expected one of {format_list(spellings.values(), 30)}, got {name!r}{hint}"
    )


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join `items` with commas for a message, truncating the list after `max_items`."""
    texts = [str(item) for item in items]
    suffix = f" and {len(texts) - max_items} more" if len(texts) > max_items else ""
    return ", ".join(texts[:max_items]) + suffix


class ModelError(Error):
    """The algorithm has no model to predict with, or too few results to fit one."""
