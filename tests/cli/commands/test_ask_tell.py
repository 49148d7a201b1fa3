import json

import pytest

import asktell_dmo as dmo
from tests.cli.studies import (
    STUDY,
    evaluate_candidate,
    invoke_cli,
    parse_csv_records,
    run_cli,
    run_cli_expecting_error,
    write_study,
)


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


def format_as_csv(rows):
    return "".join(
        ",".join(map(str, line)) + "\n" for line in [rows[0], *(row.values() for row in rows)]
    )


def format_as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def format_with_carriage_returns(rows):
    return format_as_json_lines(rows).replace("\n", "\r")


FORMATTERS = [format_as_csv, json.dumps, format_as_json_lines]


@pytest.mark.parametrize("format_results", [*FORMATTERS, format_with_carriage_returns])
def test_the_commands_match_the_library(study, format_results):
    rows, path = parse_csv_records(run_cli("ask", study)), study.with_suffix(".dmo")
    state = dmo.load(path)
    results = [evaluate_candidate(row) for row in rows]
    assert run_cli("tell", path, stdin=format_results(results)) == "10 told; 10 in all\n"
    f = [[row["cost"], row["output"]] for row in results]
    state = state.tell(range(10), f, [row["heat"] - 80 for row in results])
    assert dmo.load(path) == state
    assert [
        int(row["id"]) for row in parse_csv_records(run_cli("front", path))
    ] == state.front.ids.tolist()
    (chosen,) = parse_csv_records(run_cli("front", path, "--chosen"))
    assert int(chosen["id"]) == state.choose([1, 2]).id
    (most_productive,) = parse_csv_records(
        run_cli("front", path, "--chosen", "--price", "output=1")
    )
    assert float(most_productive["output"]) == state.front.f[:, 1].max()
    run_cli("change", path, "load=12", "flow.upper=1", "time=4")
    assert dmo.load(path) == state.notify_change(context=[12], upper=[1, 5], time=4)
    assert "front is empty" in run_cli_expecting_error("front", path, "--chosen")


def test_rows_without_outputs_stay_pending(study):
    run_cli("ask", study, "-n", 4)
    table = "Id;Heat;Cost;Output;error\n0;7,5D+01;1,5;2;\n1;;;;\n2;#N/A;1;1;\n3;;;;diverged\n"
    assert run_cli("tell", study, stdin=table) == "3 told, 2 failed, 1 left blank; 3 in all\n"
    assert [row["id"] for row in parse_csv_records(run_cli("ask", study, "--pending"))] == ["1"]
    assert parse_csv_records(run_cli("front", study))[0]["heat"] == "75.0"
    assert "already told" in run_cli_expecting_error("tell", study, stdin=table)
    completed_table = table.replace("1;;;;", "1;1;1;1;")
    assert "1 told, 3 skipped" in run_cli("tell", study, "--again", stdin=completed_table)


@pytest.mark.parametrize("format_results", FORMATTERS)
def test_a_result_that_reports_no_error_is_kept(study, format_results):
    errors = ["OK", 0.0, "0.0", "N/A", "<NA>", "null", "Success", float("nan"), 3, "diverged"]
    run_cli("ask", study)
    results = [
        {"id": float(index), "cost": index, "output": index, "heat": 0, "error": error}
        for index, error in enumerate(errors)
    ]
    assert "10 told, 2 failed" in run_cli("tell", study, stdin=format_results(results))
    assert [row["id"] for row in parse_csv_records(run_cli("front", study))] == list("01234567")


@pytest.mark.parametrize("format_results", FORMATTERS)
def test_echoed_variables_must_match_up_to_rounding(study, format_results):
    rows = parse_csv_records(run_cli("ask", study, "-n", 3))
    results = [
        evaluate_candidate(row)
        | {"Flow": float(pattern % float(row["flow"])), "pumps": int(row["pumps"])}
        for row, pattern in zip(rows, ["%.2f", "%g", "%.3e"], strict=True)
    ]
    for name, difference in [("Flow", 0.002), ("pumps", 1)]:
        edited = [*results[:2], results[2] | {name: results[2][name] + difference}]
        assert f"id 2: {name.lower()} is" in run_cli_expecting_error(
            "tell", study, stdin=format_results(edited)
        )
    assert invoke_cli("tell", study, stdin=format_results(results)) == (0, "3 told; 3 in all\n", "")


def test_adjusted_variables_are_recorded_and_invalid_ones_reported(study):
    run_cli("ask", study, "-n", 3)
    table = "id,flow,pumps,cost,output,heat,error\n0,0.5,2,1,1,0,\n1,2.5,2,0,9,0,\n2,,,,,,crash\n"
    assert invoke_cli("tell", study, "--adjusted", stdin=table) == (
        0,
        "3 told, 2 failed, 1 outside the bounds or linear constraints (id 1); 3 in all\n",
        "",
    )
    assert [row["flow"] for row in parse_csv_records(run_cli("front", study))] == ["0.5"]


def test_late_results_and_ignored_columns_are_reported(study):
    run_cli("ask", study, "-n", 2)
    run_cli("change", study, "load=2")
    table = "id,cost,output,heat,seconds\n{},1,1,1,9\n"
    _, stdout, stderr = invoke_cli("tell", study, stdin=table.format(0))
    assert stdout.startswith("1 told, 1 late")
    assert "ignored the columns 'seconds'" in stderr
    reply = json.loads(run_cli("tell", study, "--json", stdin=table.format(1)))
    assert (reply["late"], reply["ignored"]) == (1, ["seconds"])


def test_a_chosen_solution_outside_the_thinned_front_is_appended(study):
    for first_id in (0, 10):
        run_cli("ask", study)
        ids = range(first_id, first_id + 10)
        results = [{"id": i, "cost": i, "output": i, "heat": 0} for i in ids]
        run_cli("tell", study, stdin=json.dumps(results))
    front_ids = dmo.load(study.with_suffix(".dmo")).front.ids.tolist()
    thinned_id = min(set(range(20)) - set(front_ids))
    rows = parse_csv_records(run_cli("front", study, "--limit", f"cost={thinned_id}"))
    assert [int(row["id"]) for row in rows] == [*front_ids, thinned_id]
    assert [row["chosen"] for row in rows] == ["0"] * 10 + ["1"]


@pytest.mark.parametrize("text", ["load,time\n12,3\n", '{"context": {"load": 12}, "time": 3}'])
def test_a_change_can_be_read_from_a_file(study, text):
    reply = json.loads(run_cli("change", study, "--from", "-", "--json", stdin=text))
    assert reply == {"environment": 1, "time": 3, "context": {"load": 12}}


def test_outputs_may_be_named_error_and_time(tmp_path):
    path = tmp_path / "s.dmo"
    dmo.save(dmo.start(dmo.Space([0], [1], ["error", "Time"]), "nsga2"), path)
    run_cli("ask", path, "-n", 2)
    assert "header with Time" in run_cli_expecting_error(
        "tell", path, stdin="id,time,error\n0,0,1\n"
    )
    run_cli("tell", path, stdin="id,time,error,Time,failure\n0,0,1,2,\n1,0,0,0,crashed\n")
    assert dmo.load(path).front.f.tolist() == [[1, 2]]


def test_a_state_saved_from_python_uses_default_names(tmp_path):
    path = tmp_path / "s.dmo"
    dmo.save(dmo.start(dmo.Space([0], [1], inequalities=1), "nsga2", context=[2]), path)
    assert parse_csv_records(run_cli("ask", path, "-n", 1))[0]["context0"] == "2.0"
    run_cli("tell", path, stdin="id,f0,f1,g0\n0,1,2,-1\n")
    assert dmo.load(path).front.g.tolist() == [[-1]]


def test_a_cp1252_console_keeps_tables_in_utf8_and_escapes_messages(tmp_path):
    text = STUDY.replace("cost =", '"CO₂" =').replace('changes = "changes.csv"', "")
    text = text.replace('"awk", "-f", "{{home}}/model.awk", "input.txt"', '"echo", "1 2 3"')
    study = write_study(tmp_path, text)
    run_cli("ask", study, "-n", 1)
    assert "CO\\u2082" in run_cli_expecting_error(
        "tell", study, stdin="id,output,heat\n", encoding="cp1252"
    )
    run_cli("tell", study, stdin="id,CO₂,output,heat\n0,1,2,3\n", encoding="cp1252")
    assert parse_csv_records(run_cli("front", study, encoding="cp1252"))[0]["CO₂"] == "1.0"
    assert "CO\\u2082 1" in run_cli("run", study, encoding="cp1252")


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["tell"], "id,cost,output,heat\n0,1,1,1\n7,1,1,1\n", "id 7"),
        (["tell"], "id,cost,output,heat\n0,1,1,1\n0,2,2,2\n", "twice"),
        (["tell"], "id,cost,output,heat\n0,1,,1\n", "'output'"),
        (["tell"], "id,cost,output,heat\n0.5,1,1,1\n", "not an id"),
        (["tell"], "id,cost,heat\n0,1,1\n", "header with output"),
        (["tell"], "id,cost,output,heat,error\n0,1,1,1,1e-9\n", "line 2, error"),
        (["tell"], "id,cost,output,heat,errors\n0,1,1,1,crash\n", "did you mean 'error'"),
        (["tell"], '{"id": 0, "cost": 1, "output": 1, "heat": 1, "eror": 1}', "mean 'error'"),
        (["tell"], '{"id": 0, "cost": true, "output": 1, "heat": 1}', "cost"),
        (["tell"], '{"id": 0, "cost": 1, "output": 1, "heat": 1, "heat": 2}', "two values"),
        (["tell"], b"PK\3\4\0\0\0\xff\xfe\x81", "expected text"),
        (["change", "laod=1"], "", "did you mean 'load'"),
        (["change", "load=nan"], "", "finite"),
        (["change", "load=1", "load=2"], "", "set twice"),
        (["change", "--from", "-"], "load,flow_max\n1,1\n", "did you mean 'flow.upper'"),
        (["ask", "-n", "many"], "", "--help"),
    ],
)
def test_an_invalid_call_changes_nothing(study, arguments, stdin, message):
    run_cli("ask", study, "-n", 2)
    original_bytes = study.with_suffix(".dmo").read_bytes()
    assert message in run_cli_expecting_error(arguments[0], study, *arguments[1:], stdin=stdin)
    assert study.with_suffix(".dmo").read_bytes() == original_bytes
