"""The "json" format: objects anywhere in the text, with the outputs as members."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from asktell_dmo.coupling.external.formats.lexicon import NON_RESULT_WORDS, RESULT_WORDS
from asktell_dmo.coupling.external.formats.mentions import JSON_STYLE, Mention
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.io.numbers import parse_number

_OBJECT_START = re.compile(r"""\{\s*+["']""")
# A string, a brace, or a line that starts a new object although the previous one is unclosed.
_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|[{}]|(?<![\[,:])\n(?=\{)""")
_MAX_LITERAL_LENGTH = 100_000
_MAX_SOURCE_LENGTH = 200
_DECODER = json.JSONDecoder(parse_int=float, strict=False)

type _Member = tuple[tuple[str, ...], Any]  # The keys that lead to a value, and the value.


def extract_json_mentions(text: str, matcher: NameMatcher) -> tuple[list[Mention], str]:
    """Return the mentions in the JSON objects of `text`, and `text` with those objects blanked.

    A flat object that is not strictly JSON, for example because of a Fortran exponent, stays in
    the text, where it is read as name-value pairs.
    """
    mentions: list[Mention] = []
    pieces, copied_end = [], 0
    for start, end, is_closed in _find_object_spans(text):
        source = text[start:end]
        if (document := _decode_object(source)) is not None:
            label = text[max(start - _MAX_SOURCE_LENGTH, copied_end) : start].rpartition("\n")[2]
            found = _find_mentions(document, matcher, start, end)
            for mention in found:
                mention.is_qualified |= bool(NON_RESULT_WORDS.search(label))
            mentions += found
            if mentions and not found and isinstance(error := document.get("error"), str) and error:
                mentions += _make_invalid_mentions(matcher.names, source, start, end)
        elif is_closed and source.count("{") == 1:
            continue
        else:
            # At the end of the text, the names may be in the part that was cut off.
            is_cut_off = bool(mentions) and not is_closed and end == len(text)
            names = matcher.names if is_cut_off else dict.fromkeys(matcher.find_names(source))
            description = f"invalid or truncated JSON: {source}"
            mentions += _make_invalid_mentions(names, description, start, end)
        pieces += [text[copied_end:start], " " * len(source)]
        copied_end = end
    return mentions, "".join([*pieces, text[copied_end:]])


def _make_invalid_mentions(
    names: Iterable[str], source: str, start: int, end: int
) -> list[Mention]:
    return [Mention(name, None, source[:_MAX_SOURCE_LENGTH], start, end) for name in names]


def _find_object_spans(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yield the start and end of each outermost object, and whether its braces balance.

    `JSONDecoder.raw_decode` would take quadratic time: each error counts the lines before it.
    """
    end = 0
    while opening := _OBJECT_START.search(text, end):
        depth, end = 0, len(text)
        for token in _TOKEN.finditer(text, opening.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth or token[0] == "\n":
                end = token.end()
                break
        yield opening.start(), end, not depth


def _decode_object(source: str) -> dict[Any, Any] | None:
    """Return a JSON object or a printed Python dictionary, or None if `source` is neither."""
    try:
        return _DECODER.decode(source)
    except ValueError, RecursionError:
        if len(source) > _MAX_LITERAL_LENGTH or "\\" in source or source.count("{") == 1:
            return None
    try:
        document = ast.literal_eval(source)
    except ValueError, TypeError, SyntaxError, RecursionError, MemoryError:
        return None
    return document if isinstance(document, dict) else None


def _find_mentions(
    document: dict[Any, Any], matcher: NameMatcher, start: int, end: int
) -> list[Mention]:
    members: dict[str, list[_Member]] = defaultdict(list)
    level: list[_Member] = [((), document)]
    while level and len(members) < len(matcher.names):
        # Breadth first: a member hides the more deeply nested ones with the same name.
        outer_names = set(members)
        level = [child for member in level for child in _get_children(member)]
        for path, value in level:
            if (name := matcher.resolve_name(path[-1])) and name not in outer_names:
                members[name].append((path, value))
    selected = {name: _select_members(name, candidates) for name, candidates in members.items()}
    parents = {found[0][0][:-1] for name, found in selected.items() if name != "id"}
    mentions = []
    for name, found in selected.items():
        path, value = found[0]
        number = _convert_value(value)
        source = f"{'.'.join(path)}: {number if number is not None else type(value).__name__}"
        if isinstance(value, str):
            source = f"{'.'.join(path)}: {value[:_MAX_SOURCE_LENGTH]}"
        if any(_convert_value(other) != number for _, other in found[1:]):
            number, source = None, " and ".join(".".join(path) for path, _ in found[:3])
        is_qualified = any(
            NON_RESULT_WORDS.search(key) or (len(parents) > 1 and not _is_result_key(key))
            for key in path[:-1]
        )
        mentions.append(Mention(name, number, source, start, end, JSON_STYLE, "", is_qualified))
    return mentions


def _get_children(member: _Member) -> list[_Member]:
    path, value = member
    if isinstance(value, dict):
        return [((*path, str(key)), child) for key, child in value.items()]
    if isinstance(value, list):
        return [((*path, f"[{i}]"), item) for i, item in enumerate(value) if isinstance(item, dict)]
    return []


def _select_members(name: str, members: list[_Member]) -> list[_Member]:
    """Prefer the exact spelling, and then parents that are not residuals, limits or the like."""
    members = [member for member in members if member[0][-1] == name] or members
    results = [each for each in members if not any(map(NON_RESULT_WORDS.search, each[0][:-1]))]
    return results or members


def _is_result_key(key: str) -> bool:
    return key in ("f", "g", "h") or bool(RESULT_WORDS.fullmatch(key))


def _convert_value(value: Any) -> float | None:
    """Return a JSON value as a number, or None if it does not hold exactly one."""
    if isinstance(value, dict):
        value = value.get("value", "")  # A quantity with a unit.
    if isinstance(value, list) and len(value) == 1:
        value = value[0]  # R and NumPy write a scalar as an array.
    if value is None:
        return float("nan")
    if type(value) is float:
        return value
    return parse_number(str(value).strip()) if type(value) in (str, int) else None
