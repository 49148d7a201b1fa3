"""`asktell-dmo import`."""

import asktell_dmo as dmo
from tests.cli.studies import (
    STUDY,
    parse_csv_records,
    run_cli,
    run_cli_expecting_error,
    write_study,
)

LOG = """\
time,flow,pumps,load,cost,output,heat,operator
2027-01-07 10:15,1,2,10,3,1,50,A
2027-01-07 10:00,0.5,1,11,1.25,0.5,31,A
2027-01-07 10:30,offline,1,11,1.25,0.5,31,B
2027-01-07 10:45,1,1,12,,1,52,B
"""


def test_import_reports_bad_rows_and_costs_no_evaluation(tmp_path):
    study = write_study(tmp_path, STUDY.replace("nsga2", "tracker"))
    summary = run_cli("import", study, "-", stdin=LOG)
    assert summary.startswith("2 imported as past data, 2 skipped")
    assert summary.endswith("(line 4, 5)\n")
    state = dmo.load(tmp_path / "study.dmo")
    assert (state.evaluations, len(state.front), state.kernel.model.observation_count) == (0, 0, 2)
    run_cli("import", study, "-", stdin="flow;pumps;cost;output;heat\n0,5;1;1,25;0,5;30\n")
    assert parse_csv_records(run_cli("front", study))[0]["flow"] == "0.5"
    stdin = LOG.replace("load", "demand")
    assert "needs a column for load" in run_cli_expecting_error("import", study, "-", stdin=stdin)
