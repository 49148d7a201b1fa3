"""The "dakota" format: each value is followed by an optional label, as in ``1.0e+03 cost``."""

import re
from collections.abc import Iterator

from asktell_dmo.coupling.external.formats.mentions import Mention, select_final_values
from asktell_dmo.coupling.external.formats.names import NameMatcher
from asktell_dmo.coupling.external.formats.reading import Reading, quote_text
from asktell_dmo.io.numbers import parse_number

_LABELLED_LINE = re.compile(r"^[ \t]*+([-+.\d*nNiI]\S*+)[ \t]++([^\s\d][^\n]*+)", re.MULTILINE)


def find_labelled_values(text: str, matcher: NameMatcher) -> Iterator[Mention]:
    """Yield the lines of `text` that consist of a number and an output name."""
    for line in _LABELLED_LINE.finditer(text):
        name = matcher.resolve_name(line[2].rstrip())
        if name and (value := parse_number(line[1])) is not None:
            yield Mention(name, value, line[0], line.start(), line.end())


def parse_dakota_results(text: str, matcher: NameMatcher) -> Reading | None:
    """Parse a results file, by label if the labels are output names and otherwise by position."""
    end = len(text)
    if text.lstrip()[:4].casefold() == "fail":
        return Reading("dakota", end, error=f"the program reported {quote_text(text)}")
    values: list[float] = []
    mentions = []
    expects_label = False
    # Gradients and Hessians follow the values, in brackets.
    for token in text.partition("[")[0].split():
        if (value := parse_number(token)) is not None:
            values.append(value)
        elif not expects_label or token[0] in "+-.0123456789":
            return Reading("dakota", end, error=f"expected a number, got {quote_text(token)}")
        elif name := matcher.resolve_name(token):
            mentions.append(Mention(name, values[-1], f"{values[-1]} {token}", len(values), end))
        expects_label = value is not None
    if mentions:
        return select_final_values(mentions, matcher.names, "dakota", is_explicit=True)
    if values and len(values) != len(matcher.names):
        error = f"expected {len(matcher.names)} values, got {len(values)}"
        return Reading("dakota", end, error=error)
    return Reading("dakota", end, values) if values else None
