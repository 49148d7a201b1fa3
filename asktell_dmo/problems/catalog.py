"""Look up a problem by name, and validate its options."""

from asktell_dmo.problems.base import Problem
from asktell_dmo.problems.benchmark import Benchmark, RandomPositionBenchmark
from asktell_dmo.problems.generated import FAMILIES, Generated
from asktell_dmo.problems.power.dispatch import SYSTEMS, Dispatch
from asktell_dmo.problems.suites import DEFINITIONS
from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.space import MAX_VARIABLES
from asktell_dmo.values.validation import check_integer, make_argument_error

_GENERATED_FAMILIES = {f"generated:{name}": family for name, family in FAMILIES.items()}
_CANONICAL_NAMES = {
    name.casefold(): name for name in (*DEFINITIONS, *SYSTEMS, *_GENERATED_FAMILIES)
}


def names() -> tuple[str, ...]:
    """Return every name that `get` accepts, variants included.

    Returns
    -------
    tuple of str
    """
    return tuple(_CANONICAL_NAMES.values())


def get(
    name: str,
    *,
    n_t: int | None = None,
    n_variables: int | None = None,
    r: int | None = None,
    seed: int | None = None,
    **unknown_options: object,
) -> Problem:
    """Return a built-in problem.

    Parameters
    ----------
    name : str
        One of `names()`, case-insensitive. A variant is written ``NAME:variant``.
    n_t : int, optional
        Environments per unit of time, so that t = k / n_t. The default is 10, or 1 for DCMOP.
    n_variables : int, optional
        The number of variables of a benchmark. The default is 10.
    r : int, optional
        For dMOP3, the number of the position variable, counted from 1.
    seed : int, optional
        For dMOP3 without `r`, seeds the choice of the position variable in each environment. For
        a generated problem, selects the instance. The default is 0.

    Returns
    -------
    Problem

    Raises
    ------
    ArgumentError
        If the name or an option is unknown or invalid, or an option would have no effect.

    Examples
    --------
    >>> get("dcmop1")
    Benchmark(name='DCMOP1', n_t=1, n_variables=10)
    """
    if not isinstance(name, str) or name.casefold() not in _CANONICAL_NAMES:
        raise make_unknown_name_error("name", name, names())
    name = _CANONICAL_NAMES[name.casefold()]
    for option in unknown_options:
        raise make_unknown_name_error("option", option, ["n_t", "n_variables", "r", "seed"])
    if name in _GENERATED_FAMILIES:
        _reject_options(f"for {name}, whose family sets it", n_t=n_t, n_variables=n_variables, r=r)
        return Generated(name, _GENERATED_FAMILIES[name], 0 if seed is None else seed)
    if name != "dMOP3":
        _reject_options(f"for {name}, which does not use it", r=r, seed=seed)
    if name in SYSTEMS:
        _reject_options(
            f"for {name}, which has a fixed size and load", n_t=n_t, n_variables=n_variables
        )
        return Dispatch(name)

    definition = DEFINITIONS[name]
    n_t = definition.n_t if n_t is None else check_integer("n_t", n_t, 1)
    n_variables = check_integer(
        "n_variables",
        10 if n_variables is None else n_variables,
        max(definition.min_variables, definition.n_objectives),
        MAX_VARIABLES,
    )
    if name != "dMOP3":
        return Benchmark(name, n_t, n_variables)
    if r is None:
        seed = 0 if seed is None else check_integer("seed", seed)
    else:
        _reject_options("together with r, which fixes the position variable", seed=seed)
        r = check_integer("r", r, 1, n_variables)
    return RandomPositionBenchmark(name, n_t, n_variables, r, seed)


def _reject_options(reason: str, **options: object) -> None:
    """Raise `ArgumentError` for the first option that is not None."""
    for option, value in options.items():
        if value is not None:
            raise make_argument_error(option, f"no value {reason}", value)
