"""Typed variables and edits of the space, through the commands."""

import json

from tests.cli.studies import (
    STUDY,
    evaluate_candidate,
    invoke_cli,
    parse_csv_records,
    run_cli,
    run_cli_expecting_error,
    run_server,
    write_study,
)

TYPED_STUDY = STUDY.replace(
    "[objectives]",
    'fuel = {labels = ["gas", "oil", "=coal"], default = "oil"}\npipe = {values = [80, 100, 150]}\n'
    "gain = {lower = 1e-3, upper = 10, log = true}\n\n[objectives]",
)


def test_labels_pass_through_ask_tell_and_front(tmp_path):
    study = write_study(tmp_path, TYPED_STUDY)
    rows = parse_csv_records(run_cli("ask", study))
    assert {row["fuel"] for row in rows} == {"gas", "oil", "'=coal"}
    assert {row["pipe"] for row in rows} == {"80", "100", "150"}
    results = [row | evaluate_candidate(row) for row in rows]
    other_label = "gas" if rows[0]["fuel"] == "oil" else "oil"
    stdin = json.dumps(results[0] | {"fuel": other_label})
    assert f"fuel is '{other_label}', but" in run_cli_expecting_error("tell", study, stdin=stdin)
    lines = [",".join(results[0]), *(",".join(map(str, result.values())) for result in results)]
    assert run_cli("tell", study, "--adjusted", stdin="\n".join(lines)) == "10 told; 10 in all\n"
    for row in parse_csv_records(run_cli("front", study)):
        assert row["fuel"] == rows[int(row["id"])]["fuel"]


def test_serve_takes_labels_and_datetimes(tmp_path):
    point = {"flow": 1, "pumps": 2, "fuel": "oil", "pipe": 100, "gain": 0.01}
    _, first, change, second, error = run_server(
        write_study(tmp_path, TYPED_STUDY),
        {"call": "suggest", "rows": [point]},
        {"call": "ask"},
        {"call": "change", "lower": {"fuel": "=coal"}, "time": "1970-01-02T00:00Z"},
        {"call": "ask"},
        {"call": "suggest", "rows": [point | {"fuel": "oill"}]},
    )
    assert point.items() <= first["rows"][0].items()
    assert change["time"] == 86400
    assert {row["fuel"] for row in second["rows"]} == {"=coal"}
    assert "did you mean 'oil'" in error["error"]


def test_a_run_continues_in_an_edited_space(tmp_path):
    run_cli("run", write_study(tmp_path, changes="time,load\n0,10\n"))
    study = write_study(
        tmp_path, TYPED_STUDY.replace("[0, 2]", "[0, 3]"), "time,load\n0,10\n1,9\n2,8\n"
    )
    (tmp_path / "model.awk").write_text(
        '{ print "cost =", $1; print "output = 1\\nheat =", $2 == "gas" }'
    )
    (tmp_path / "input.template").write_text("{{gain}} {{fuel}}\n")
    exit_code, _, stderr = invoke_cli("run", study)
    assert exit_code == 0, stderr
    assert (
        "added variable 'fuel', variable 'pipe', variable 'gain'; changed variable 'flow'" in stderr
    )
    directory = tmp_path / "study-results"
    rows = parse_csv_records((directory / "evaluations.csv").read_text("utf-8-sig"))
    old_rows = parse_csv_records(
        next(directory.glob("before*/evaluations.csv")).read_text("utf-8-sig")
    )
    assert len(rows) == 36
    assert [row["cost"] for row in rows[:12]] == [row["cost"] for row in old_rows]
    assert all(float(row["heat"]) == (row["fuel"] == "gas") for row in rows[12:])
    assert "edited" not in invoke_cli("run", study)[2]


def test_a_new_context_variable_keeps_the_current_values(tmp_path):
    run_cli("change", write_study(tmp_path), "load=20")
    study = write_study(tmp_path, STUDY.replace("load = 10", "wind = 3\nload = 10"))
    assert run_server(study, {"call": "status"})[0]["context"] == {"wind": 3, "load": 20}
