import pytest

from asktell_dmo.coupling import Pipe, SimulatorError, run
from asktell_dmo.coupling.external import pipe_server
from asktell_dmo.values.errors import OutageError
from tests.coupling.subprocess_helpers import (
    MODEL,
    PYTHON,
    assert_front_matches_model,
    has_exited,
    linux_only,
    make_candidate,
    make_state,
    read_pids,
)

pytestmark = linux_only

SERVER = f"""
import json, os, sys
from time import sleep
print(os.getpid(), file=open("pids", "a"))
for line in sys.stdin:
    globals().update(json.loads(line))
    if id == 2: print(json.dumps(dict(id=id, error="diverged")), flush=True); continue
    if id == 4: sys.exit("mesh broke")
    if id == 6: sleep(600)
    print(id, {MODEL}, flush=True)
    if id == 8: print(id, {MODEL}, flush=True)
"""


def make_shell_pipe(loop_body, **options):
    return Pipe(["sh", "-c", f"while read id; do {loop_body}; done"], request="{{id}}", **options)


def test_pipe_recovers_from_errors_crashes_timeouts_and_stray_lines(tmp_path):
    reasons = {}
    with Pipe([*PYTHON, "-c", SERVER], home=tmp_path) as pipe:
        for candidate_id in range(12):
            try:
                values = pipe(make_candidate(candidate_id, 0.3 if candidate_id == 6 else 60))
            except SimulatorError as error:
                reasons[candidate_id] = str(error)
            else:
                assert values.tolist() == [1, 4, -1.5]
    assert list(reasons) == [2, 4, 6, 9]
    assert reasons[2] == "diverged"
    assert "status 1: mesh broke" in reasons[4]
    assert reasons[6] == "timed out after 0.3 s"
    assert "expected a reply to id 9" in reasons[9]
    assert [has_exited(pid) for pid in read_pids(tmp_path / "pids")] == [True] * 4


def test_workers_receive_the_request_template():
    code = f"import sys\nfor line in sys.stdin: id, flow, pumps = eval(line); print(id, {MODEL})"
    with Pipe([*PYTHON, "-uc", code], request="{{id}}, {{flow}}, {{pumps}}") as pipe:
        result = run(make_state(), pipe, 10, workers=2)
    assert not result.failures
    assert_front_matches_model(result.state)


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ('{"id": 0, "cost": 1, "noise": 2, "heat": 3, "mesh": {"id": 7, "error": "x"}}', {}),
        ('{"id": 0, "error": null, "outputs": {"cost": 1, "noise": 2, "heat": 3}}', {}),
        ("\ufeffid=0 heat=3 cost=1 noise=2\r", {}),
        ("#0 cost=1 noise=2 heat=3", {"patterns": {"id": r"#(\d+)"}}),
    ],
)
def test_reply_is_parsed(reply, options):
    with make_shell_pipe(f"echo '{reply}'", **options) as pipe:
        assert pipe(make_candidate()).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ('{"id": 0, "cost": 1, "noise": 2, "heat": 3, "error": {"code": 5}}', "code"),
        ('{"id": 7, "error": "diverged"}', "expected a reply to id 0"),
    ],
)
def test_error_reply_raises(reply, message):
    with make_shell_pipe(f"echo '{reply}'") as pipe, pytest.raises(SimulatorError, match=message):
        pipe(make_candidate())


def test_slow_first_reply_logs_one_warning_and_succeeds(monkeypatch, caplog):
    monkeypatch.setattr(pipe_server, "FIRST_REPLY_WARNING_SECONDS", 0.01)
    with make_shell_pipe("sleep 0.3; echo $id 1 2 3") as pipe:
        assert [pipe(make_candidate(i)).tolist() for i in range(2)] == [[1, 2, 3]] * 2
    assert caplog.text.count("buffering") == 1


def test_timeout_before_the_first_reply_names_buffering():
    with make_shell_pipe(":") as pipe, pytest.raises(SimulatorError, match="buffering"):
        pipe(make_candidate(timeout=0.1))


def test_external_termination_is_an_outage():
    with make_shell_pipe("kill -TERM $$") as pipe, pytest.raises(OutageError, match="SIGTERM"):
        pipe(make_candidate())
