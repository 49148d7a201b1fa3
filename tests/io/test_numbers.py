import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asktell_dmo.io.numbers import is_printed_form, parse_localized_number


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [
        ("2 130,125", None, 2130.125),
        ("2 130.125", 2130.125, None),
        ("2'130.125", 2130.125, None),
        ("1.234.567,5", None, 1234567.5),
        ("1,234,567", 1234567, None),
        ("1 234,567.5", None, None),
        ("1,234", 1234, 1.234),
    ],
)
def test_a_number_has_one_thousands_separator(text, with_point, with_comma):
    assert [parse_localized_number(text, s) for s in ".,"] == [with_point, with_comma]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.floats(-1e30, 1e30), st.sampled_from(["%g", "%.0f", "%.3f", "%.2e", "%.17g"]))
def test_any_printed_form_of_a_value_matches_it(value, pattern):
    assert is_printed_form(pattern % value, value)


@pytest.mark.parametrize(
    ("text", "value"), [("2", 3.0), ("100", 101.0), ("0.5", 0.57), ("-0.123", 0.1234), ("x", 1.0)]
)
def test_another_value_does_not_match(text, value):
    assert not is_printed_form(text, value)
