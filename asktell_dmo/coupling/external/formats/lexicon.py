"""Classify the words around an output: units, qualifiers, missing values and log messages.

The word lists decide between reading a value and reporting an ambiguity. A word that is in none
of them leads to the report.
"""

import re

from asktell_dmo.io.numbers import parse_number


def _compile_words(words: str) -> re.Pattern[str]:
    """Return a pattern for any of the space-separated alternatives, as a complete word."""
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(words.split())})(?![^\W_])", re.I)


# Before a name, these words leave its meaning unchanged, as in "final cost".
RESULT_WORDS = _compile_words(
    "final results? outputs? objectives? constraints? responses? summary metrics values? data "
    "solution solver simulation model run case converged done finished completed? ok success "
    "computed calculated resulting info debug the and with gives? "
    "optimal optimum optimi[sz]ed evaluated returned found export"
)
# These words introduce a different quantity with the same name, as in "residuals: energy = 0".
NON_RESULT_WORDS = _compile_words(
    "initial (?:init|start)(?=:) guess previous old residuals? res errors? tolerances? tol "
    "limits? bounds? targets? reference baseline weights? gradients? derivatives? delta "
    "sensitivit(?:y|ies) changes? scal(?:e|es|ing) timings? uncertaint(?:y|ies) std"
)
COUNT_WORDS = _compile_words(
    "iterations? (?:time)?steps? rows? cycles? calls? evaluations? warnings? errors?"
)
AGGREGATE_WORDS = _compile_words(
    "mean average avg median min minimum max maximum std sum total count best worst"
)
MISSING_VALUE_WORDS = _compile_words(
    "n/?a #n/a none nil missing undefined unknown unavailable invalid failed diverged -+ \\?+"
)
_MESSAGE_WORDS = _compile_words(
    r"\w{2,}(?<!e)ed \w{3,}ing and the of for is are to with done ok ready complete success\w* "
    "results? solver simulation start end exit normal final version all some "
    "not please welcome hello log outputs? warning"
)
_LOWERCASE_UNITS = _compile_words(
    "m?bar[ag]? atm psi[ag]? deg degrees? rad rpm ppm sec secs seconds? minutes? hours? days? "
    "years? kwh mwh mol tons? tonnes? lbs? lbf eur euros? usd dollars? percent pct watts? joules? "
    "volts? amps? kelvin celsius met(?:er|re)s? lit(?:er|re)s? units?"
)
_UNIT_SYMBOL = re.compile(
    r"[^\W\d_]{1,2}|[A-Z]{3}|[a-zµ]+[A-Z]\w*|[A-Z]{2}[a-z]|\S*[/%$€£°^²³*·]\S*"
)
_UNIT_POWER = re.compile(r"[a-zA-Z]{1,2}-?\d|-")
NUMBER_START = re.compile(r"[+-]?\.?\d")
_WORD_SEPARATOR = re.compile(r"[\s,;]+")


def is_unit(text: str) -> bool:
    """Return whether every word of `text` has the form of a physical unit.

    >>> [is_unit(text) for text in ("kWh", "kg m-3", "bar", "inlet", "max")]
    [True, True, True, False, False]
    """
    patterns = (_UNIT_SYMBOL, _UNIT_POWER, _LOWERCASE_UNITS)
    return not NON_RESULT_WORDS.search(text) and all(
        any(pattern.fullmatch(word) for pattern in patterns) for word in text.split()
    )


def is_log_message(line: str) -> bool:
    """Return whether `line` is a sentence rather than a list of column names."""
    return bool(line.rstrip().endswith((".", ":", "!")) or _MESSAGE_WORDS.search(line))


def is_header_for(line: str, row: str) -> bool:
    """Return whether `line` probably names the columns of the numbers in `row`."""
    words = _WORD_SEPARATOR.split(line.strip(" \t#%"))
    if any(parse_number(word) is not None for word in words) or "=" in line:
        return False
    for delimiter in ",;\t":
        if delimiter in row and delimiter in line:
            return line.count(delimiter) == row.count(delimiter) or " " not in line.strip()
    labels = [word for word in words if word[:1] not in ("", "[", "(")]
    return len(labels) == len(_WORD_SEPARATOR.split(row.strip())) and not is_log_message(line)
