import re
from pathlib import Path

import pytest

from asktell_dmo.cli.config.loader import read_study
from asktell_dmo.cli.config.schedule import read_schedule
from asktell_dmo.values.errors import ArgumentError
from tests.cli.studies import STUDY, write_study

MARKET_EXPORT = """\
Interval Start,Time Zone,Name,PTID,Price ($/MWh),flow_max
11/03/2024 01:30,EDT,NORTH,1,10,1
11/03/2024 01:30,EDT,WEST,2,20,2
11/03/2024 01:00,EST,NORTH,1,11,1.5
11/03/2024 01:00,EST,WEST,2,21,2
"""
MARKET_SETTINGS = """
dates = "month-first"
columns = {time = "Interval Start", load = "Price", flow.upper = "flow_max"}
"""


@pytest.fixture
def read_steps(tmp_path):
    def read(table, settings=""):
        study = read_study(write_study(tmp_path, STUDY + settings, table))
        entries = read_schedule(study.get_run_settings(), study.schema, study.context)
        return [entry.arguments for entry in entries]

    return read


@pytest.mark.parametrize("row_filter", ['{name = "north"}', "{PTID = 1}"])
def test_a_market_export_is_mapped_and_filtered(read_steps, row_filter):
    steps = read_steps(MARKET_EXPORT, f"{MARKET_SETTINGS}filter = {row_filter}")
    actual = [(step["time"], *step["context"], step["upper"][0]) for step in steps]
    assert actual == [(1.5, 10, 1), (2, 11, 1.5)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (MARKET_SETTINGS, "line 3, Interval Start: .* repeats the time of line 2.*run.filter"),
        (MARKET_SETTINGS + 'filter = {Name = "EAST"}', "the values are 'NORTH', 'WEST'"),
        (MARKET_SETTINGS + 'filter = {Area = "EAST"}', "header with Area"),
        ("", "header with load.*run.columns"),
        ('columns = {laod = "Price"}', "did you mean 'load'"),
    ],
)
def test_a_market_export_with_wrong_settings_names_the_remedy(read_steps, settings, message):
    with pytest.raises(ArgumentError, match=message):
        read_steps(MARKET_EXPORT, settings)


def test_repeated_times_need_a_setting(read_steps):
    table = "time,load\n0,1\n0,2\n"
    with pytest.raises(ArgumentError, match="repeats the time"):
        read_steps(table)
    assert [step["time"] for step in read_steps(table, "allow_repeated_times = true")] == [0, 0]


@pytest.mark.parametrize(
    ("table", "settings", "expected"),
    [
        ("date,time,load\n2026-01-05,23-00,1\n2026-01-06,00-01,1", "", [23, 24]),
        ("date,timestamp,load\n2026-01-05,06:00,1\n2026-01-07,07:00,1", "", [6, 55]),
        ("date,time,load\n2026-01-05 00:00:00,24:00,1\n2026-01-06 00:00:00,1:00,1", "", [24, 25]),
        ("time,zone,load\n2026-03-29 01:00,CET,1\n2026-03-29 03:00,CEST,1", "", [1, 2]),
        ("time,zone,load\n2026-03-08 01:00,PT,1\n2026-03-08 03:00,PT,1", "", [1, 3]),
        ("time,Z,load\n1:00,+1,1\n3:00,+2,1", 'columns = {timezone = "Z"}', [1, 2]),
        ("time,load\n2026-03-29 01:00,1\n2026-03-29 03:00,1", 'timezone = "Europe/Oslo"', [1, 2]),
        ("time,hour,load\nx,3,1\ny,5,1", 'columns = {time = "hour"}', [3, 5]),
    ],
)
def test_time_columns_are_combined(read_steps, table, settings, expected):
    assert [step["time"] for step in read_steps(table, settings)] == expected


@pytest.mark.parametrize("name", ["Berlin", "localtime", "../etc", ""])
def test_an_unknown_timezone_is_rejected(read_steps, name):
    with pytest.raises(ArgumentError, match="IANA name"):
        read_steps("time,load\n2026-03-29 01:00,1", f'timezone = "{name}"')


@pytest.mark.parametrize(
    "header",
    ["flow.max", "flow_max", "Max Flow", "maxFlow", "flow (max)", "flow_ub [m3/h]", "FlowLimit"],
)
def test_a_column_that_looks_like_a_bound_is_rejected(read_steps, header, capsys):
    table = f"load,{header}\n1,0.5\n"
    with pytest.raises(ArgumentError, match=r"did you mean 'flow\.upper'"):
        read_steps(table)
    assert read_steps(table, f'ignore_columns = ["{header}"]')[0]["upper"] == [2, 5]
    assert capsys.readouterr().err == ""


def test_other_unused_columns_are_reported(read_steps, capsys):
    read_steps("date,time,zone,load,max wind\n2026-01-05,1,A,1,9\n")
    assert "ignored the columns 'max wind', 'zone', 'date'" in capsys.readouterr().err


def test_the_documented_market_export_is_read(tmp_path):
    page = (Path(__file__).parents[3] / "docs/tables.md").read_text(encoding="utf-8")
    table, run_section = re.findall(r"```(?:csv|toml)\n(.*?)```", page, re.S)
    text = STUDY.partition("[run]")[0].replace("load =", "price =") + run_section
    (tmp_path / "prices.csv").write_text(table)
    study = read_study(write_study(tmp_path, text))
    (entry,) = read_schedule(study.get_run_settings(), study.schema, study.context)
    assert (entry.label, entry.arguments["context"]) == ("2026-11-01 00:00:00-04:00", [31.2])
    assert entry.arguments["upper"] == [2, 4]
