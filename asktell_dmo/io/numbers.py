"""Parse numbers as C, Fortran, JSON and spreadsheets print them."""

import re

DECIMAL_SEPARATORS = (".", ",")

# Fortran writes 1.0D+03, and omits the letter from a three-digit exponent.
_NUMBER = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[edq]([+-]?\d+)|(?<=\d)([+-]\d{3}))?", re.I)
_NOT_FINITE = re.compile(r"[+-]?(?:nan(?:\(\w*\))?|inf(?:inity)?)|null|\*+", re.I)
# The backreference allows one kind of thousands separator in a number, so that "2 130,125" cannot
# be 2130125. The keys are decimal separators.
_GROUPED_NUMBERS = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '\u2019])\d{3}(?:\1\d{3})*(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '\u2019])\d{3}(?:\1\d{3})*(?:,\d*)?"),
}


def parse_number(text: str) -> float | None:
    """Return the number in `text`: NaN if it is not finite, and None if it is not a number.

    >>> [parse_number(text) for text in ("1.0D+03", "-.5", "0.1+101", "*****", "1,5")]
    [1000.0, -0.5, 1e+100, nan, None]
    """
    if match := _match_number(text):
        return float(f"{match[1]}e{match[2] or match[3] or 0}")
    return float("nan") if _NOT_FINITE.fullmatch(text) else None


def parse_localized_number(text: str, decimal_separator: str) -> float | None:
    """Apply `parse_number` to text that may have thousands separators or a decimal comma.

    >>> [parse_localized_number("2 130,125", separator) for separator in ",."]
    [2130.125, None]
    """
    return parse_number(delocalize_number(text, decimal_separator))


def delocalize_number(text: str, decimal_separator: str) -> str:
    """Return `text` with a decimal point and no thousands separators, or "" if it cannot fit."""
    if match := _GROUPED_NUMBERS[decimal_separator].fullmatch(text):
        text = text.replace(match[1], "")
    if decimal_separator == ".":
        return text
    return "" if "." in text else text.replace(",", ".")


def is_printed_form(text: str, value: float) -> bool:
    """Return whether `text` can be `value` printed with fewer digits, or in single precision.

    >>> [is_printed_form(text, 0.12372) for text in ("0.12", "1.24D-1", "0.123", "0.1200", "0.13")]
    [True, True, True, False, False]
    """
    match, printed = _match_number(text), parse_number(text)
    if match is None or printed is None:
        return False
    # Six significant digits (%g) lose up to 5e-6, also if the result is printed again in full.
    slack = 5.1e-6 * abs(value)
    if abs(printed - value) <= slack:
        return True
    integer_digits, _, decimals = match[1].lstrip("+-").partition(".")
    last_digit = f"0.{'0' * len(decimals)}1"
    resolution = 10 * float(f"{last_digit}e{match[2] or match[3] or 0}")
    if abs(printed - value) <= resolution / 2 + slack:
        return True
    # Some tools truncate. Below three digits that would match too many unrelated values.
    has_three_digits = len((integer_digits + decimals).lstrip("0")) >= 3
    is_truncation = printed * value > 0 and 0 < abs(value) - abs(printed) < resolution * 0.999999
    return has_three_digits and is_truncation


def _match_number(text: str) -> re.Match[str] | None:
    match = _NUMBER.fullmatch(text)
    return None if match is None or (match[3] and "." not in match[1]) else match
