import shutil
from pathlib import Path

import pytest

import asktell_dmo as dmo
from asktell_dmo.cli.run_directory import RunDirectory
from asktell_dmo.coupling import read_log
from asktell_dmo.io import atomic
from tests.cli.studies import (
    CHANGES,
    STUDY,
    needs_awk,
    parse_csv_records,
    run_cli,
    run_cli_expecting_error,
    write_study,
)

pytestmark = needs_awk


def read_result_table(study, name):
    return parse_csv_records(
        (study.with_name("study-results") / name).read_text(encoding="utf-8-sig")
    )


def test_a_run_is_logged_and_directed_at_the_choice(tmp_path):
    study = write_study(tmp_path)
    run_cli("run", study)
    path = tmp_path / "study-results/state.dmo"
    frame = read_log(path)
    assert frame["heat"].tolist() == pytest.approx(40 * frame["flow"] + frame["load"])
    assert len(frame) == len(read_result_table(study, "evaluations.csv"))
    chosen_ids = [int(row["id"] or -1) for row in read_result_table(study, "choices.csv")]
    assert read_log(path, "steps")["id"].fillna(-1).tolist() == chosen_ids
    assert dmo.load(path).kernel.preference.is_set


@pytest.mark.parametrize(
    ("stop", "stopped_by"), [('"stagnation"', "budget"), ("{window = 2, tolerance = 9}", "stop")]
)
def test_a_study_can_stop_its_steps_early(tmp_path, stop, stopped_by):
    study = write_study(tmp_path, STUDY.replace("[run]", f"[run]\nstop = {stop}"))
    run_cli("run", study)
    assert read_log(tmp_path / "study-results/state.dmo", "steps")["stopped_by"][0] == stopped_by


def test_a_run_writes_every_step(tmp_path):
    study = write_study(tmp_path)
    run_cli("run", study, "--workers", 2)
    choices = read_result_table(study, "choices.csv")
    assert [(row["step_time"], row["load"]) for row in choices][1] == ("0.5", "20.5")
    assert [row["status"] == "ok" for row in choices] == [True, True, False, True]
    assert "heat <= 80" in choices[2]["status"]
    assert choices[2]["flow"] == ""
    front = read_result_table(study, "fronts/step-0002.csv")
    assert [row["id"] for row in front if row["chosen"] == "1"] == [choices[1]["id"]]
    for row in front:
        assert float(row["flow"]) <= 1.25
        assert float(row["heat"]) == pytest.approx(40 * float(row["flow"]) + 20.5)
    assert sorted(int(row["id"]) for row in read_result_table(study, "evaluations.csv")) == list(
        range(48)
    )
    assert (tmp_path / "study-results/run.png").read_bytes().startswith(b"\x89PNG")


def test_new_rows_extend_a_run_and_edited_ones_are_refused(tmp_path):
    study = write_study(tmp_path, changes="load\n10\n")
    run_cli("run", study)
    write_study(tmp_path, changes="load\n10\n20\n")
    assert "step 1" not in run_cli("run", study)
    assert dmo.load(tmp_path / "study-results/state.dmo").evaluations == 24
    write_study(tmp_path, changes="load\n11\n20\n")
    assert "not those that were run" in run_cli_expecting_error("run", study)
    write_study(tmp_path, STUDY.replace("max = 80", "max = 90"))
    assert "constraints" in run_cli_expecting_error("run", study)


def test_a_broken_simulator_shows_its_error_and_spends_nothing(tmp_path):
    study = write_study(tmp_path, changes="load\n10\n")
    (tmp_path / "model.awk").write_text('{ print "no licence"; exit 3 }')
    assert "status 3: no licence" in run_cli_expecting_error("run", study)
    run_cli("run", write_study(tmp_path, changes="load\n10\n"))
    assert [row["error"] for row in read_result_table(study, "evaluations.csv")] == [""] * 12


@pytest.mark.parametrize("edited", ["model.awk", "input.template", None])
def test_a_step_never_mixes_two_simulators(tmp_path, monkeypatch, edited):
    study, add = write_study(tmp_path, changes="load\n10\n10\n"), RunDirectory.add_evaluations

    def fail_on_id_23(results, step, result):
        if result.batch.ids[0] == 23:
            raise dmo.StorageError("stopped")
        add(results, step, result)

    with monkeypatch.context() as patch:
        patch.setattr(RunDirectory, "add_evaluations", fail_on_id_23)
        run_cli_expecting_error("run", study)
    if edited:
        text = (tmp_path / edited).read_text()
        (tmp_path / edited).write_text(text.replace("$3", "30").replace("{{load}}", "30"))
    output = run_cli("run", study)
    assert ("Steps up to 1 keep" in output) == ("Step 2 begins again" in output) == bool(edited)
    assert len(read_result_table(study, "evaluations.csv")) == (35 if edited else 24)
    front = read_result_table(study, "fronts/step-0002.csv")
    loads = {round(float(row["heat"]) - 40 * float(row["flow"])) for row in front}
    assert loads == {30 if edited else 10}
    assert "edited" not in run_cli("run", study)


@pytest.mark.parametrize("first_failing_id", [4, 12, 15])
def test_an_outage_stops_the_run_and_fails_no_candidate(tmp_path, first_failing_id):
    script = f"[ $0 -ge {first_failing_id} -a -e $1/down ] && echo no licence && exit 1; "
    command = (
        f'["sh", "-c", "{script}awk -f $1/model.awk input.txt", "{{{{id}}}}", "{{{{home}}}}"] #'
    )
    study = write_study(tmp_path, STUDY.replace('["awk",', command), "load\n10\n20\n")
    (tmp_path / "down").touch()
    assert "no licence" in run_cli_expecting_error("run", study)
    state = dmo.load(tmp_path / "study-results/state.dmo")
    assert (state.evaluations, bool(state.pending)) == (first_failing_id, True)
    (tmp_path / "down").unlink()
    run_cli("run", study)
    assert [row["error"] for row in read_result_table(study, "evaluations.csv")] == [""] * 24


@pytest.mark.parametrize("choice", ["prices = {cost = 9, output = 2}", "limits = {cost = 2}"])
def test_an_edited_choice_applies_to_remaining_steps_or_is_rejected(tmp_path, choice):
    run_cli("run", write_study(tmp_path, changes="load\n10\n"))
    edited = STUDY.replace("prices = {cost = 1, output = 2}", choice)
    for _ in range(2):
        assert "[choice]" in run_cli_expecting_error(
            "run", write_study(tmp_path, edited, "load\n10\n")
        )
    study = write_study(tmp_path, edited, "load\n10\n10\n")
    assert "apply from step 2" in run_cli("run", study)
    assert float(read_result_table(study, "choices.csv")[1]["cost"]) <= 2


def test_check_prints_the_effective_bounds_by_name(tmp_path):
    output = check_steps(tmp_path, "load,flow.upper,pumps.lower\n1,9,1.5\n")
    assert "flow = [0.0, 2.0], pumps = [2.0, 5.0]" in output


def test_files_that_excel_locks_lose_no_line(tmp_path, monkeypatch):
    reference = write_study(tmp_path / "reference", changes="load\n10\n20\n")
    run_cli("run", reference)
    run_cli("run", write_study(tmp_path, changes="load\n10\n"))
    study, open_file = write_study(tmp_path, changes="load\n10\n20\n"), Path.open

    def open_unless_locked(path, mode="r", *args, **kwargs):
        if path.name in ("choices.csv", "evaluations.csv") and "r" not in mode:
            error = PermissionError(13, "Permission denied")
            error.winerror = 32
            raise error
        return open_file(path, mode, *args, **kwargs)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", open_unless_locked)
        patch.setattr(atomic, "_RETRY_DELAYS", ())
        run_cli("run", study)
    assert len(read_result_table(study, "choices.csv")) == 1
    run_cli("run", study)
    for name in ("choices.csv", "evaluations.csv"):
        assert read_result_table(study, name) == read_result_table(reference, name)
    assert not list(tmp_path.rglob("*.pending"))


def test_a_released_run_resumes_with_its_files(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "storage/released/run", tmp_path / "run")
    study = tmp_path / "run/study.toml"
    earlier_rows = read_result_table(study, "evaluations.csv")
    assert "Resuming after 32 evaluations" in run_cli("run", study)
    rows = read_result_table(study, "evaluations.csv")
    assert (rows[:32], len(rows)) == (earlier_rows, 44)
    assert [row["status"] for row in read_result_table(study, "choices.csv")] == ["ok"] * 4


def test_files_of_others_are_not_overwritten(tmp_path):
    (tmp_path / "choices.csv").write_text("mine")
    assert "choices.csv" in run_cli_expecting_error("run", write_study(tmp_path), "--out", tmp_path)
    assert (tmp_path / "choices.csv").read_text() == "mine"


def test_names_stay_text(tmp_path):
    name = "=1+$x^$"
    text = STUDY.replace("cost = 1,", "").replace("cost =", f'"{name}" =')
    study = write_study(tmp_path, text, "load\n10\n")
    (tmp_path / "model.awk").write_text("{ print $2, $1, 0 }")
    run_cli("run", study)
    for file in ("choices.csv", "evaluations.csv", "fronts/step-0001.csv"):
        assert f"'{name}" in read_result_table(study, file)[0]


def test_linear_constraints_hold_for_every_candidate(tmp_path):
    variables = STUDY.replace("{lower = 1, upper = 5, integer = true}", "[1, 5]")
    rule = "[[linear]]\nterms = {flow = 1, pumps = 1}\nequals = 3\n"
    study = write_study(tmp_path, variables + rule)
    run_cli("run", study)
    for row in read_result_table(study, "evaluations.csv"):
        assert float(row["flow"]) + float(row["pumps"]) == pytest.approx(3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("population", "popluation", "did you mean 'population'"),
        ("[objectives]", "[objective]", "did you mean 'objectives'"),
        ("integer", "integr", "did you mean 'integer'"),
        ("evaluations", "evaluation", "did you mean 'evaluations'"),
        ("{cost = 1", "{cots = 1", "did you mean 'cost'"),
        ('"maximize"', '"maximze"', "did you mean 'maximize'"),
        ("[0, 2]", "[2, 0]", "flow"),
        ("[0, 2]", '["0", 2]', "variables.flow"),
        ("[0, 2]", "[0, 2", "line"),
        ("[0, 2]", "[" * 5000, "nested"),
        ("{max = 80}", "{}", "constraints.heat"),
        ("evaluations = 12", "", "run.evaluations is missing"),
        ("heat =", "flow =", "'flow' is taken"),
        ("load = 10", "demand = 10", "placeholder"),
        ("input.template", "absent", "cannot read"),
        ("input.template", "a\\u0000", "NUL"),
        ("[simulator]", "[simulator]\npipe = true", "needs pipe = false"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_study_is_refused_by_name(tmp_path, old, new, message):
    assert message in run_cli_expecting_error("run", write_study(tmp_path, STUDY.replace(old, new)))
    assert not (tmp_path / "study-results").exists()


def check_steps(tmp_path, changes, encoding="utf-8", settings="", expect=run_cli):
    study = write_study(tmp_path, STUDY + settings)
    (tmp_path / "changes.csv").write_bytes(changes.encode(encoding))
    return expect("run", study, "--check")


@pytest.mark.parametrize(
    ("changes", "encoding"),
    [
        (CHANGES.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"), "utf-8-sig"),
        (CHANGES.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        ("Prüfstand, Halle 3\n\n" + CHANGES.upper().replace("\n", "\n,,\n"), "cp1252"),
        (
            'note,Flow.Upper, Load (kW),time\na,,1.0D+01,0\n"b,c",1.25,20.5,.5\n,,90,2\n,,30,3',
            "utf-8",
        ),
    ],
)
def test_a_spreadsheets_table_reads_as_a_clean_one(tmp_path, changes, encoding):
    assert check_steps(tmp_path, changes, encoding) == check_steps(tmp_path, CHANGES)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_and_signs_beyond_ascii_are_read(tmp_path, encoding):
    study = write_study(tmp_path, STUDY.replace("load = 10", 'load = 10\n"Wärme" = 1'))
    minus = "-" if encoding == "cp1252" else "\N{MINUS SIGN}"
    (tmp_path / "changes.csv").write_bytes(f"load;WÄRME\n1;{minus}1\xa0234,5\n".encode(encoding))
    assert "[1.0, -1234.5]" in run_cli("run", study, "--check")


@pytest.mark.parametrize(
    "dates",
    [
        ("12/03/2024 23:00", "13/03/2024 01:30"),
        ("3/12/2024 11:00 PM", "3/13/2024 1:30 AM"),
        ("12.03.24 23:00", "13.03.24 01:30"),
        ("12 Mar 2024 23:00", "13-Mar-2024 01:30"),
        ("2024/03/12 23:00", "2024-03-13T01:30:00"),
    ],
)
def test_dates_may_be_spelt_in_many_ways(tmp_path, dates):
    read = check_steps(tmp_path, "time,load\n{},1\n{},2\n".format(*dates))
    assert "step 2 at 2024-03-13 01:30:00: {'time': 25.5," in read


@pytest.mark.parametrize(
    ("changes", "message", "setting", "read"),
    [
        ("time;load\n0;1.234\n", "line 2, load: '1.234'", 'decimal = ","', "[1234.0]"),
        ('time,load\n0,"1,234"\n', "thousands", 'decimal = ","', "[1.234]"),
        ("time,load\n45362.5,1\n", "may be a date", 'dates = "numbers"', "at 45362.5"),
        ("date,load\n01/02/2024,1\n", "two ways", 'dates = "day-first"', "2024-02-01"),
    ],
)
def test_an_ambiguous_table_asks_for_a_setting(tmp_path, changes, message, setting, read):
    assert message in check_steps(tmp_path, changes, expect=run_cli_expecting_error)
    assert read in check_steps(tmp_path, changes, settings=setting)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ("", "header with load"),
        ("load\n", "got none"),
        ("time,load\n0,1,5\n", "line 2: expected 2 cells"),
        ("time,load\n0,\n", "line 2, load"),
        ("time,load\n0,5%\n", "not a number"),
        ("time,load\n2,1\n1,1\n", "earlier"),
        ("time,load\n06:00+99:00,1\n", "not a date"),
        (f"time,load\n6:{'9' * 40},1\n", "not a date"),
        ("date,load\n45362,1\n", "format the column as dates"),
        ("load,LOAD\n1,2\n", "one column"),
        ("load,flow.uper\n1,1\n", "did you mean 'flow.upper'"),
        ("load,flow.lower\n1,3\n", "line 2"),
        ("day,load\nMon,1\nTotal,1\n", "summary"),
    ],
)
def test_a_wrong_table_is_refused_by_line(tmp_path, changes, message):
    assert message in check_steps(tmp_path, changes, expect=run_cli_expecting_error)
