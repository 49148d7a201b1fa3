import pytest

from asktell_dmo.io.csv_reader import read_table
from asktell_dmo.values.errors import ArgumentError


def test_a_thousands_space_implies_the_other_separator_is_decimal():
    table = read_table("a;b\n2\u202f130,125;1,500\n", "t.csv", required=["a", "b"])
    assert table.parse_numbers("a") + table.parse_numbers("b") == [2130.125, 1.5]


def test_auxiliary_columns_do_not_determine_the_decimal_separator():
    table = read_table("x;cost\n0.25;1,234\n", "t.csv", required=["cost"], auxiliary=["x"])
    with pytest.raises(ArgumentError, match="set decimal"):
        table.parse_numbers("cost")


def test_a_superscript_is_not_read_as_a_digit():
    with pytest.raises(ArgumentError, match="line 2, CO₂: '10²' is not a number"):
        read_table("CO₂\n10²\n", "t.csv", required=["CO2"]).parse_numbers("CO2")


def test_a_filter_may_select_or_drop_a_zone_named_total():
    text = "zone,load\nA,1\nTotal,3\n"
    for zone, expected in [("A", [1]), ("Total", [3])]:
        table = read_table(text, "t.csv", required=["load"], filters={"zone": zone})
        assert table.parse_numbers("load") == expected


def test_a_row_of_units_is_named_as_the_cause():
    table = read_table("time,load\nh,kW\n0,1\n", "t.csv", required=["time", "load"])
    with pytest.raises(ArgumentError, match="'kW' is not a number; if this is a row of units"):
        table.parse_numbers("load")
