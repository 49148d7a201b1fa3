import pytest

from asktell_dmo.cli.commands import serve
from tests.cli.studies import run_server, write_study


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path)


def test_every_call_gets_its_reply(study):
    status, _, asked, _, told, chosen, changed, empty_choice, late = run_server(
        study,
        {"call": "status", "protocol": 1, "tag": "first"},
        {"call": "suggest", "rows": [{"flow": 1, "pumps": 2}]},
        {"call": "ask"},
        {"call": "ask", "n": 2},
        {"call": "tell", "results": [{"id": 0, "cost": 3, "output": "1D0", "heat": 50}]},
        {"call": "choose"},
        {"call": "change", "context": {"load": 20}, "linear": {"A": [[1, 0]], "ub": [0.5]}},
        {"call": "choose"},
        {"call": "tell", "results": [{"id": 1, "error": "timeout"}]},
    )
    assert (status["tag"], status["protocol"]) == ("first", 1)
    assert status["outputs"] == ["cost", "output", "heat"]
    assert asked["rows"] == [
        {"id": 0, "flow": 1, "pumps": 2, "reason": "suggestion", "needs_objectives": True}
    ]
    assert told == {"ok": True, "told": 1, "failed": 0, "skipped": [], "evaluations": 1}
    assert chosen["chosen"] == {"id": 0, "flow": 1, "pumps": 2, "cost": 3, "output": 1, "heat": 50}
    assert (changed["environment"], empty_choice["chosen"]) == (1, None)
    assert (late["failed"], late["late"]) == (1, 1)
    assert all(row["flow"] <= 0.5 + 1e-9 for row in run_server(study, {"call": "ask"})[0]["rows"])


def test_the_tell_reply_reports_what_was_not_used(study):
    outputs = {"pumps": 2, "cost": 1, "output": 1, "heat": 1}
    results = [
        {"id": 0.0, "flow": 2 + 1e-9, "seconds": 3, **outputs},
        {"id": "1", "flow": 2.1, **outputs},
        {"id": 2, "flow": 1, "Error": "diverged", **outputs},
    ]
    _, rejected, told, front = run_server(
        study,
        {"call": "ask", "n": 3.0},
        {"call": "tell", "results": results},
        {"call": "tell", "results": results, "adjusted": True},
        {"call": "front"},
    )
    assert "was asked" in rejected["error"]
    assert (told["failed"], told["outside"], told["ignored"]) == (2, [1], ["seconds"])
    assert [(row["id"], row["flow"]) for row in front["rows"]] == [(0, 2)]


def test_the_server_continues_after_invalid_lines(study, monkeypatch):
    monkeypatch.setattr(serve, "MAX_BYTES", 20_000)
    invalid_lines = [
        (b"ask", "expected JSON"),
        (b"\xff\xfe\xfd", "expected JSON"),
        (b"[" * 10_000, "JSON"),
        (b'{"call": "ask", "tag": "' + b"x" * 50_000 + b'"}', "at most"),
        ([], "request: expected a table"),
        ({}, "call: expected one of"),
        ({"call": ["ask"]}, "call: expected one of"),
        ({"call": "ask", "count": 1}, "key in ask"),
        ({"call": "status", "n": 1}, "key in status: expected none"),
        ({"call": "ask", "n": 0}, "n: expected"),
        ({"call": "ask", "n": "2"}, "ask.n: expected an integer"),
        ({"call": "ask", "protocol": 2}, "version 1"),
        ({"call": "tell"}, "tell.results is missing"),
        ({"call": "tell", "results": [3]}, "tell.results[0]: expected a table"),
        ({"call": "tell", "results": [{"id": 10**30, "error": "x"}]}, "ids"),
        ({"call": "tell", "results": [{"id": 1, "error": "x"}]}, "id 1"),
        ({"call": "tell", "results": [{"id": 0, "cost": 10**400, "output": 1, "heat": 1}]}, "cost"),
        ({"call": "cancel", "ids": [4]}, "id 4"),
        ({"call": "cancel", "ids": "4"}, "cancel.ids: expected a list"),
        ({"call": "suggest", "rows": [{"flow": 1}]}, "suggest.rows[0].pumps is missing"),
        ({"call": "change", "context": [1, 2]}, "context"),
        ({"call": "change", "context": 1}, "change.context: expected a list or a table"),
        ({"call": "change", "upper": {"flwo": 1}}, "did you mean 'flow'"),
        ({"call": "change", "linear": {"A": "x"}}, "change.linear.A"),
        ({"call": "choose", "near": {"flow": 1}}, "choose.near.pumps is missing"),
    ]
    lines = [line for line, _ in invalid_lines]
    _, *replies, status = run_server(study, {"call": "ask", "n": 1}, *lines, {"call": "status"})
    for reply, (_, message) in zip(replies, invalid_lines, strict=True):
        assert not reply["ok"]
        assert message in reply["error"]
    assert (status["environment"], status["pending"]) == (0, 1)
