"""Match column headers to expected names, tolerating case, spacing and units."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from asktell_dmo.values.errors import ArgumentError, format_list

_UNIT = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")
_WORD_SEPARATOR = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")
_MIN_SIMILARITY = 0.85


def normalize_name(name: str) -> str:
    """Return the key under which spellings of one name compare equal.

    >>> normalize_name("# Flow_Rate"), normalize_name("CO₂")
    ('flowrate', 'co2')
    """
    # The apostrophes are the formula escapes of `format_csv`.
    name = unicodedata.normalize("NFKC", name).removeprefix("'").replace(";'", ";")
    return _WORD_SEPARATOR.sub("", name.lstrip("# ").rstrip()).casefold()


def split_unit(header: str) -> tuple[str, str]:
    """Return a header without its trailing text in brackets, and that text."""
    match = _UNIT.search(header)
    return (header[: match.start()].rstrip(), match[1].strip()) if match else (header, "")


def match_headers(
    headers: Sequence[str], names: Sequence[str], auxiliary_names: Sequence[str] = ()
) -> dict[str, list[int]]:
    """Return the indices of the headers that match each name. Unmatched names are left out.

    A header that equals one name exactly matches no other. Each of `auxiliary_names` gets at most
    one header, which none of `names` matches.
    """
    exact: dict[str, list[int]] = {}
    normalized: dict[str, list[int]] = {}
    all_names = {*names, *auxiliary_names}
    for index, header in enumerate(headers):
        exact.setdefault(header, []).append(index)
        if header not in all_names:
            for key in {normalize_name(header), normalize_name(split_unit(header)[0])}:
                normalized.setdefault(key, []).append(index)

    def find_indices(name: str) -> list[int]:
        return exact.get(name, []) + normalized.get(normalize_name(name), [])

    matches = {name: indices for name in names if (indices := find_indices(name))}
    used = {index for indices in matches.values() for index in indices}
    for name in auxiliary_names:
        if name not in matches and (free := [i for i in find_indices(name) if i not in used]):
            matches[name] = free[:1]
            used.add(free[0])
    return matches


def check_unique_matches(
    source: str, headers: Sequence[str], matches: dict[str, list[int]]
) -> None:
    """Raise `ArgumentError` unless `matches` pairs names and headers one to one."""
    names_by_index: dict[int, str] = {}
    for name, indices in matches.items():
        if len(indices) > 1:
            found = format_list(repr(headers[index]) for index in indices)
            raise ArgumentError(f"{source}: expected one column for {name!r}, got {found}")
        if (other_name := names_by_index.setdefault(indices[0], name)) != name:
            raise ArgumentError(
                f"{source}: the column {headers[indices[0]]!r} matches both {other_name!r} and "
                f"{name!r}; spell it exactly"
            )


def find_similar_name(header: str, names: Iterable[str]) -> str | None:
    """Return the name of which `header` is probably a misspelling, if there is one."""
    names_by_key = {normalize_name(name): name for name in names}
    key = normalize_name(split_unit(header)[0])
    similar = get_close_matches(key, names_by_key, 1, _MIN_SIMILARITY)
    return names_by_key[similar[0]] if similar else None
