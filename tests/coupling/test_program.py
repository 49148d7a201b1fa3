import errno
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

import asktell_dmo as dmo
from asktell_dmo.coupling import Limit, Outputs, Program, SimulatorError, run
from asktell_dmo.coupling.external import base
from asktell_dmo.coupling.external.command import parse_command
from asktell_dmo.coupling.external.output_file import read_output_tail
from asktell_dmo.values.errors import OutageError
from tests.coupling.subprocess_helpers import (
    MODEL,
    PYTHON,
    assert_front_matches_model,
    linux_only,
    make_candidate,
    make_shell_program,
    make_state,
)

pytestmark = linux_only


def make_failing_function(error_number):
    def raise_error(*_, **__):
        raise OSError(error_number, os.strerror(error_number))

    return raise_error


def test_template_is_rendered_and_results_file_is_parsed(tmp_path):
    code = f"exec(open('in.txt').read()); print({MODEL}, file=open('out.txt', 'w'))"
    program = Program(
        [*PYTHON, "-c", code],
        templates={"in.txt": "flow = {{flow}}\npumps = {{ pumps:d }}\nassert {{ load }} == 7"},
        results="out.txt",
        context=["load"],
        folder=tmp_path,
        keep=3,
    )
    result = run(make_state(context=[7]), program, 12, workers=2)
    assert not result.failures
    assert_front_matches_model(result.state)
    assert sorted(path.name for path in tmp_path.glob("done/*")) == ["10", "11", "9"]


def test_arguments_are_not_interpreted_by_a_shell(tmp_path):
    text = "two words; $HOME `and` *"
    program = make_shell_program(tmp_path, 'printf %s "$1" > actual; echo 1 2 -1', text + "{{id}}")
    program(make_candidate())
    assert (tmp_path / "work/done/0/actual").read_text() == text + "0"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("echo mesh broke >&2; exit 4", "status 4: mesh broke"),
        ("echo done", "no number for cost, noise, heat"),
        ("echo 1 NaN 0", "not finite"),
        ("kill -KILL $$", "signal 9"),
    ],
)
def test_each_failed_directory_is_retained_with_its_reason(tmp_path, script, message):
    program = make_shell_program(tmp_path, script, keep=0)
    for name in ("0", "0.2"):
        with pytest.raises(SimulatorError, match=message) as raised:
            program(make_candidate())
        assert not isinstance(raised.value, OutageError)
        assert message in (tmp_path / "work/failed" / name / "failure.txt").read_text()


def test_limits_convert_outputs_to_constraints(tmp_path):
    outputs = Outputs(["cost", "noise"], [Limit("celsius", "<=", 80)])
    program = make_shell_program(tmp_path, "echo celsius=75 cost=1 noise=2", outputs=outputs)
    assert pickle.loads(pickle.dumps(program))(make_candidate()).tolist() == [1, 2, -5]


def test_format_and_patterns_select_the_values(tmp_path):
    script = "echo 'T<-3>'; echo cost,noise; echo 1,2; echo cost=8 noise=9"
    program = make_shell_program(tmp_path, script, format="table", patterns={"heat": "T<(.*)>"})
    assert program(make_candidate()).tolist() == [1, 2, -3]


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        (["sh", "{{flwo}}"], {}, "did you mean 'flow'"),
        (["sh", "{{flow:d}}"], {}, "format"),
        (["no-such-program"], {}, "no executable"),
        ("sh > out", {}, "no shell"),
        (["sh"], {"templates": {"../in": ""}}, "inside"),
        (["sh"], {"templates": {"in": "{{flow}}".encode("utf-16-le").decode()}}, "UTF-16"),
        (["sh"], {"files": ["absent"]}, "no file"),
        (["sh"], {"files": ["old/out"], "results": "out"}, "no input file"),
        (["sh"], {"format": "jsn"}, "did you mean 'json'"),
        (["sh"], {"patterns": {"cost": "("}}, "invalid regular expression"),
        (["sh"], {"patterns": {"cost": "cost=.*"}}, "one group"),
        (["sh"], {"patterns": {"cots": "(.*)"}}, "did you mean 'cost'"),
    ],
)
def test_invalid_settings_raise_before_any_evaluation(tmp_path, command, options, message):
    with pytest.raises(dmo.ArgumentError, match=message):
        run(make_state(), Program(command, folder=tmp_path, **options), 1)
    assert not list(tmp_path.iterdir())


def test_parsing_does_not_count_towards_the_timeout(tmp_path, monkeypatch):
    parse_outputs = base.parse_outputs

    def parse_slowly(*arguments, **options):
        time.sleep(1.2)
        return parse_outputs(*arguments, **options)

    monkeypatch.setattr(base, "parse_outputs", parse_slowly)
    result = run(make_state(), make_shell_program(tmp_path, "echo 1 2 -1"), 1, timeout=1)
    assert result.state.front.f.tolist() == [[1, 2]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("max_bytes", [31, 32, 1000])
def test_output_tail_consists_of_complete_lines(tmp_path, encoding, max_bytes):
    (tmp_path / "log").write_bytes(("T = 80 °C\n" * 9).encode(encoding))
    text, is_tail = read_output_tail(tmp_path / "log", max_bytes)
    assert set(text.splitlines()) == {"T = 80 °C"}
    assert is_tail == (max_bytes < 1000)


@pytest.mark.parametrize(
    "script",
    [
        "kill -TERM $$",
        "exit 129",
        "exit 130",
        "echo 'write error: No space left on device' >&2; exit 1",
    ],
)
def test_external_termination_and_reported_full_disk_are_outages(tmp_path, script):
    with pytest.raises(OutageError):
        make_shell_program(tmp_path, script)(make_candidate())
    assert not list(tmp_path.glob("work/failed/*"))


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOMEM])
@pytest.mark.parametrize(
    ("owner", "function_name"), [(Path, "mkdir"), (Path, "open"), (subprocess, "Popen")]
)
def test_resource_error_is_an_outage_and_the_id_can_run_again(
    tmp_path, monkeypatch, owner, function_name, error_number
):
    program = make_shell_program(tmp_path, "echo 1 2 -1")
    with monkeypatch.context() as patch:
        patch.setattr(owner, function_name, make_failing_function(error_number))
        with pytest.raises(OutageError, match=os.strerror(error_number)):
            program(make_candidate())
    assert program(make_candidate()).tolist() == [1, 2, -1]


@pytest.mark.parametrize("script", ["exit 1", "echo cost=1", "printf '1 2 -1'"])
def test_failure_or_truncated_output_on_a_full_disk_is_an_outage(tmp_path, monkeypatch, script):
    monkeypatch.setattr(tempfile, "TemporaryFile", make_failing_function(errno.EDQUOT))
    with pytest.raises(OutageError, match="cannot write"):
        make_shell_program(tmp_path, script)(make_candidate())


def test_failed_rename_changes_neither_a_result_nor_a_failure_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "rename", make_failing_function(errno.EACCES))
    program = make_shell_program(tmp_path, "[ $1 = 0 ] && echo 1 2 -1 || exit 3", "{{id}}")
    assert program(make_candidate(0)).tolist() == [1, 2, -1]
    for _ in range(2):
        with pytest.raises(SimulatorError, match="status 3"):
            program(make_candidate(1))


def test_results_file_is_opened_again_after_a_sharing_violation(tmp_path, monkeypatch):
    violation = PermissionError(errno.EACCES, "in use")
    violation.winerror = 32
    errors, open_path = [violation], Path.open

    def open_after_violation(path, *arguments, **options):
        if path.name == "out" and errors:
            raise errors.pop()
        return open_path(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_after_violation)
    program = make_shell_program(tmp_path, "echo 1 2 -1 > out", results="out")
    assert program(make_candidate()).tolist() == [1, 2, -1]
    assert not errors


def test_windows_command_keeps_backslashes_and_loses_quotes(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    arguments = parse_command(r'''"C:\Program Files\a.exe" -i="b c" D:\o'neil\ ""''')
    assert arguments == (r"C:\Program Files\a.exe", "-i=b c", "D:\\o'neil\\", "")


def test_quoted_executable_in_an_argument_list_is_found(tmp_path):
    executable = tmp_path / "my shell"
    executable.symlink_to(shutil.which("sh"))
    program = Program([f'"{executable}"', "-c", "echo 1 2 -1"], folder=tmp_path)
    assert program(make_candidate()).tolist() == [1, 2, -1]
