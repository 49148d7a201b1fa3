"""Select the final value of each output from its occurrences in a log."""

import itertools
from collections.abc import Iterable, Sequence

import attrs

from asktell_dmo.coupling.external.formats.reading import Reading, format_number_error, quote_text
from asktell_dmo.values.errors import format_list

JSON_STYLE = "{}"


@attrs.define
class Mention:
    """One occurrence of an output name with a value.

    Attributes
    ----------
    value
        The number, or None if the value is not one.
    source
        The text of the value or its line, for error messages.
    group
        The offset of the line or JSON object. Mentions in one group were printed together.
    end
        The offset at which the mention ends.
    style
        The text around the name, without digits. It is equal in the iterations of one loop.
    unit
        The unit that follows the name, if any.
    is_qualified
        Whether other words may make it a different quantity, as in "inlet pressure".
    """

    name: str
    value: float | None
    source: str
    group: int
    end: int
    style: str = ""
    unit: str = ""
    is_qualified: bool = False


def select_final_values(
    mentions: Sequence[Mention], names: Sequence[str], layout: str, is_explicit: bool
) -> Reading | None:
    """Return the last value of each name, or None if there is no mention.

    If the user chose the layout (`is_explicit`), qualified mentions are ignored. Otherwise one
    that contradicts an earlier value is an error, since it may be the final result.
    """
    if not mentions:
        return None
    exact = [mention for mention in mentions if not mention.is_qualified]
    final = {mention.name: mention for mention in exact}
    error = _find_missing_value(mentions, final, names) or _find_stale_value(exact, final)
    if not (error or is_explicit):
        error = _find_contradiction(mentions, final)
    end = (exact or mentions)[-1].end
    if error:
        return Reading(layout, end, error=error)
    values = [value for name in names if (value := final[name].value) is not None]
    return Reading(layout, end, values)


def _find_missing_value(
    mentions: Sequence[Mention], final: dict[str, Mention], names: Sequence[str]
) -> str | None:
    if missing := [name for name in names if name not in final]:
        similar = [mention for mention in mentions if mention.name == missing[0]]
        hint = f"; {quote_text(similar[-1].source)} may be another quantity" if similar else ""
        return f"found no number for {format_list(missing)}{hint}"
    for mention in final.values():
        if mention.value is None:
            return format_number_error(mention.name, mention.source)
    return None


def _find_contradiction(mentions: Sequence[Mention], final: dict[str, Mention]) -> str | None:
    for mention in mentions:
        selected = final[mention.name]
        if mention.value is None or mention is selected or mention.value == selected.value:
            continue
        if mention.is_qualified:
            is_ambiguous = mention.group >= selected.group
        elif mention.style == JSON_STYLE:  # Text after a JSON result does not supersede it.
            is_ambiguous = selected.style != JSON_STYLE
        else:
            is_ambiguous = bool(mention.unit and selected.unit and mention.unit != selected.unit)
        if is_ambiguous:
            return (
                f"{mention.name} is ambiguous: found both {quote_text(selected.source)} and "
                f"{quote_text(mention.source)}"
            )
    return None


def _find_stale_value(mentions: Sequence[Mention], final: dict[str, Mention]) -> str | None:
    """Return an error if a final value belongs to a record that a later one superseded."""
    if len(mentions) == len(final):
        return None
    for record in _split_records(mentions):
        changed: list[Mention] = []  # Those whose name has another value in a later record.
        is_repeated = False  # Whether the statement that printed one of them ran again.
        stale = None
        for mention in record:
            selected = final[mention.name]
            if mention is not selected and mention.value != selected.value:
                changed.append(mention)
                is_repeated |= mention.style == selected.style
            elif mention is selected and is_repeated:
                stale = mention
        changed_groups = {mention.group for mention in changed}
        for mention in record:
            if mention is final[mention.name] and mention.group in changed_groups:
                stale = mention
        if stale:
            return (
                f"the last record is incomplete: it has {changed[0].name}, but {stale.name} "
                f"occurs only in an earlier one, {quote_text(stale.source)}"
            )
    return None


def _split_records(mentions: Iterable[Mention]) -> Iterable[list[Mention]]:
    """Yield runs of mentions in which no name repeats. A group is split only at such a repeat."""
    record: dict[str, Mention] = {}
    for _, members in itertools.groupby(mentions, key=lambda mention: mention.group):
        group = list(members)
        if any(mention.name in record for mention in group):
            yield list(record.values())
            record = {}
        for mention in group:
            if mention.name in record:
                yield list(record.values())
                record = {}
            record[mention.name] = mention
    yield list(record.values())
