"""Named suites of benchmark problems."""

from collections.abc import Iterable, Mapping, Sequence

from asktell_dmo import problems
from asktell_dmo.problems.generated import HARSH, MILD
from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.validation import make_argument_error

GENERATED_PREFIX = "generated:"


def _make_numbered_names(prefix: str, first: int, last: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{number}" for number in range(first, last + 1))


def _make_generated_names(families: Iterable[str]) -> tuple[str, ...]:
    return tuple(GENERATED_PREFIX + family for family in sorted(families))


SUITES: Mapping[str, tuple[str, ...]] = {
    "DF": _make_numbered_names("DF", 1, 14),
    "CRTL": (
        *_make_numbered_names("FDA", 1, 5),
        *_make_numbered_names("dMOP", 1, 3),
        *_make_numbered_names("F", 5, 10),
    ),
    "DCMOP": _make_numbered_names("DCMOP", 1, 8),
    "DCF": _make_numbered_names("DCF", 1, 10),
    "DCP": _make_numbered_names("DCP", 1, 9),
    "mild": _make_generated_names(MILD),
    "narrow": _make_generated_names(set(MILD) - {"wide"}),
    "harsh": _make_generated_names(HARSH),
}


def expand_suite(entry: object) -> Sequence[str | problems.Problem]:
    """Return the members of a suite, or a single problem. Names are case-insensitive."""
    if isinstance(entry, problems.Problem):
        return [entry]
    if not isinstance(entry, str):
        raise make_argument_error("problems", "names or Problem instances", entry)
    members: dict[str, tuple[str, ...]] = {name.casefold(): (name,) for name in problems.names()}
    members |= {name.casefold(): suite for name, suite in SUITES.items()}
    if entry.casefold() not in members:
        raise make_unknown_name_error("problems", entry, [*SUITES, *problems.names()])
    return members[entry.casefold()]
