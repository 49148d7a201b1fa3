import shutil
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
from bs4 import BeautifulSoup

import asktell_dmo as dmo
from asktell_dmo.coupling import Controller
from tests.browser import needs_chromium, start_browser
from tests.cli.studies import invoke_cli, run_cli, run_cli_expecting_error

MARKUP = "</script><img src=x onerror=alert(1)> {{ 7*7 }} é 中"
SPACE = dmo.Space(
    [0, 0],
    [9, 1],
    variables=[f"x {MARKUP}", "valve"],
    objectives=[f"f {MARKUP}", "wear"],
    inequalities=[f"g {MARKUP}"],
)
LOADS = [3, 4, 12, 13, 5, 6]  # The capacity is 9, so steps 2 and 3 are infeasible.


def simulate(candidate):
    if candidate.id % 25 == 7:
        raise ValueError(f"diverged after {candidate.id} iterations: {MARKUP}")
    supply, valve = candidate.x
    return [supply + valve, 1 - valve], [candidate.context[0] - supply]


def make_controller(path):
    state = dmo.start(SPACE, "nsga2", population=10, seed=1, context=[0])
    return Controller(state, simulate, workers=1, checkpoint=path)


@pytest.fixture(scope="module")
def finished_loop(tmp_path_factory):
    path = tmp_path_factory.mktemp("loop") / "plant.dmo"
    with make_controller(path) as controller:
        return path, [controller.step(context=[load], budget=25) for load in LOADS]


@pytest.fixture
def checkpoint(finished_loop, tmp_path):
    return shutil.copytree(finished_loop[0].parent, tmp_path / "loop") / "plant.dmo"


def read_table(path, title):
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    rows = page.find("h3", string=title).find_next("tbody").find_all("tr")
    return [[cell.get_text() for cell in row.find_all(["th", "td"])] for row in rows]


def test_tables_count_steps_and_group_incidents(checkpoint):
    state_bytes, page = checkpoint.read_bytes(), checkpoint.with_suffix(".html")
    assert run_cli("report", checkpoint) == f"Wrote {page}\n"
    assert read_table(page, "Summary") == [["6", "2", "0", "150", "6"]]
    ((first_step, step_count, reason),) = read_table(page, "Infeasible steps")
    assert (first_step.split()[0], step_count) == ("2", "2")
    assert f"g {MARKUP}" in reason
    message = f"ValueError: diverged after 132 iterations: {MARKUP}"
    assert read_table(page, "Failed evaluations") == [["6", "7", "132", message]]
    assert checkpoint.read_bytes() == state_bytes


def test_a_directory_means_its_state_file(tmp_path):
    with make_controller(tmp_path / "state.dmo") as controller:
        controller.step(budget=5)
    run_cli("report", tmp_path, "--out", tmp_path / "new/page.html")
    assert read_table(tmp_path / "new/page.html", "Summary") == [["1", "0", "0", "5", "0"]]


@pytest.mark.parametrize("name", ["plant.dmo", "plant.dmo.sqlite", "plant.dmo.journal"])
def test_the_page_cannot_replace_the_checkpoint(checkpoint, name):
    files = {path: path.read_bytes() for path in checkpoint.parent.iterdir()}
    message = run_cli_expecting_error("report", checkpoint, "--out", checkpoint.with_name(name))
    assert "--out: expected an .html file" in message
    assert {path: path.read_bytes() for path in checkpoint.parent.iterdir()} == files


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"x" * 999, "damaged")])
def test_an_unusable_log_is_named(checkpoint, content, cause):
    log_path = checkpoint.with_name("plant.dmo.sqlite")
    log_path.unlink()
    if content:
        log_path.write_bytes(content)
    message = run_cli_expecting_error("report", checkpoint)
    assert "plant.dmo.sqlite" in message
    assert cause in message
    assert not checkpoint.with_suffix(".html").exists()


def test_watching_survives_an_unreadable_log_and_ends_with_a_static_page(checkpoint, monkeypatch):
    log_path, page = checkpoint.with_name("plant.dmo.sqlite"), checkpoint.with_suffix(".html")
    moved_path = log_path.with_name("moved")

    def add_step():
        assert "reloads itself" in page.read_text(encoding="utf-8")
        moved_path.rename(log_path)
        with Controller(dmo.load(checkpoint), simulate, checkpoint=checkpoint) as controller:
            controller.step(context=[1], budget=5)

    def interrupt():
        raise KeyboardInterrupt

    actions = iter([lambda: log_path.rename(moved_path), add_step, interrupt])
    clock = Mock(monotonic=time.monotonic, sleep=lambda _: next(actions)())
    monkeypatch.setattr("asktell_dmo.cli.commands.report.time", clock)
    exit_code, _, stderr = invoke_cli("report", checkpoint, "--watch")
    assert (exit_code, stderr.count("keeping the last page")) == (0, 1)
    assert read_table(page, "Summary")[0][0] == "7"
    assert "reloads itself" not in page.read_text(encoding="utf-8")


@needs_chromium
def test_plots_show_the_choices_and_names_stay_text(checkpoint, finished_loop):
    from selenium.webdriver import ActionChains, Keys

    run_cli("report", checkpoint)
    with start_browser() as browser:
        browser.get(checkpoint.with_suffix(".html").as_uri())

        def get_texts(selector):
            return [element.text for element in browser.find_elements("css selector", selector)]

        assert get_texts("#variables-plots b") == list(SPACE.variables)
        for index in (5, 4):
            point = finished_loop[1][index].point
            for group, expected in [("variables", point.x), ("objectives", point.f)]:
                values = list(map(float, get_texts(f"#{group}-plots output")))
                assert values == pytest.approx(expected, rel=1e-5)
            assert float(*get_texts("#margins-plots output")) == pytest.approx(-point.g[0], 1e-5)
            markers = browser.find_elements("css selector", "#front-plot .points")[1:]
            counts = [marker.get_attribute("d").count("M") for marker in markers]
            assert counts == [len(finished_loop[1][index].front), 1]
            browser.find_element("id", "step").send_keys(Keys.ARROW_LEFT)
        assert get_texts("#step-label")[0].endswith("(infeasible)")
        assert get_texts("#variables-plots output") == ["none", "none"]
        assert browser.find_element("class name", "infeasible").get_attribute("d").count("M") == 2

        plot = browser.find_element("class name", "series")
        ActionChains(browser).drag_and_drop_by_offset(plot, 170, 0).perform()
        assert get_texts("#range option:checked") == ["steps 2 to 4"]
        assert f"f {MARKUP}" in browser.find_element("id", "front-plot").text
        assert browser.find_elements("tag name", "img") == []
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.get_log("browser") == []


@needs_chromium
@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_a_watched_page_follows_a_live_loop_and_keeps_the_selection(tmp_path):
    from selenium.common import WebDriverException
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    path, page = tmp_path / "plant.dmo", tmp_path / "plant.html"
    command = [
        sys.executable,
        "-m",
        "asktell_dmo.cli",
        "report",
        path,
        "--watch",
        "--interval",
        "1",
    ]
    with make_controller(path) as controller, start_browser() as browser:
        wait = WebDriverWait(browser, 60, 0.1, ignored_exceptions=[WebDriverException])

        def wait_for_script(expression):
            wait.until(lambda _: browser.execute_script(f"return {expression}"))

        for load in (3, 4):
            controller.step(context=[load], budget=25)
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watcher:
            try:
                assert watcher.stdout.readline().startswith("Updating")
                browser.get(page.as_uri())
                wait.until(lambda _: not browser.find_element("id", "step").send_keys(Keys.HOME))
                controller.step(context=[5], budget=25)
                wait_for_script("report.stepCount === 3 && getElement('step').value === '0'")
            finally:
                watcher.terminate()
            assert watcher.wait(60) == 0
        wait_for_script("report.reloadSeconds === null")
