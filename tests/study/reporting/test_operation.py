import base64
import json

import attrs
import numpy as np
import pytest
from bs4 import BeautifulSoup

from asktell_dmo.storage.log_reader import EvaluationLog, LoggedEvaluations, LoggedStep
from asktell_dmo.study.reporting.operation.margins import compute_margins
from asktell_dmo.study.reporting.operation.page import write_page
from asktell_dmo.study.reporting.operation.timeline import Timeline
from tests.browser import needs_chromium, start_browser

NEW_YEAR_2026 = 1_767_225_600


def make_log(x, times=None, **changes):
    """Return a log with a step for each row of `x`, and three evaluations."""
    empty, front = np.empty(0), np.random.default_rng(0).random((200, 2))
    step = LoggedStep(
        **dict.fromkeys(["context", "lower", "upper", "x", "h"], empty),
        **dict.fromkeys(["reason", "stopped_by", "outage"]),
        **dict.fromkeys(["environment", "time", "chosen_id", "failure_count", "recorded_at"], 0),
        **dict.fromkeys(["seconds", "library_seconds"], np.nan),
        f=front[0],
        g=np.array([-0.001, -2.0]),
        front_f=front,
        evaluations=10,
        progress_metric="cost",
        progress=front.cumsum(axis=0),
        is_stagnant=False,
    )
    evaluations = LoggedEvaluations(
        **dict.fromkeys(["environment", "time", "context", "x", "f", "h", "recorded_at"], empty),
        ids=np.arange(3),
        g=np.array([[-0.001, 500], [-0.002, -2], [np.nan, np.nan]]),
        reason=["sample"] * 3,
        failure=[None, None, "start " + "x" * 10**6 + " end"],
        seconds=np.full(3, np.nan),
        extra_outputs=[None] * 3,
    )
    times = range(len(x)) if times is None else times
    log = EvaluationLog(
        variables=tuple(f"x{index}" for index in range(x.shape[1])),
        objectives=("cost", "wear"),
        inequalities=("loose", "tight"),
        equalities=(),
        context=(),
        signs=np.ones(2),
        labels={},
        has_datetimes=False,
        evaluations=evaluations,
        steps=[attrs.evolve(step, x=point, time=t) for point, t in zip(x, times, strict=True)],
    )
    return attrs.evolve(log, **changes)


def render_page(path, log):
    write_page(path, "plant", log)
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    return page.get_text(), json.loads(page.find(id="report-data").string)


def test_a_year_with_many_variables_fits_in_10_megabytes(tmp_path):
    log = make_log(np.random.default_rng(1).random((35_040, 100)))
    text, data = render_page(tmp_path / "page.html", log)
    assert (tmp_path / "page.html").stat().st_size < 10_000_000
    counts = {group["id"]: len(group["series"]) for group in data["groups"]}
    assert counts == {"variables": 33, "objectives": 2, "margins": 2, "effort": 2}
    assert "The first 33 of 100 are plotted" in text
    assert [data["details"][i]["index"] for i in (0, -2, -1)] == [0, 35_038, 35_039]


@pytest.mark.parametrize("values", [[1e9 + 0.25, 1e9], [1e20, 1e20, 0.5], [-3, np.nan, 1e-9]])
def test_series_keep_small_variations(tmp_path, values):
    _, data = render_page(tmp_path / "page.html", make_log(np.array(values)[:, None]))
    series = data["groups"][0]["series"][0]
    decoded = np.frombuffer(base64.b64decode(series["values"]), "<f4").astype(float)
    np.testing.assert_allclose(decoded + series["offset"], values, rtol=1e-7)
    np.testing.assert_allclose(np.diff(decoded), np.diff(values), rtol=1e-6)


def test_a_log_without_steps_still_reports_its_failures(tmp_path):
    text, _ = render_page(tmp_path / "page.html", make_log(np.empty((0, 1))))
    assert "no finished step" in text
    assert "start xxx" in text
    assert "xxx end" in text
    assert len(text) < 5_000


def test_margins_are_ordered_by_tightness_whatever_their_units():
    margins = compute_margins(make_log(np.zeros((1, 1))))
    assert [(m.name, m.violated_fraction, *m.values) for m in margins] == [
        ("tight", 0.5, 2),
        ("loose", 0, 0.001),
    ]


@pytest.mark.parametrize(
    ("times", "axis", "edges"),
    [
        ([0, 1], "step", [0, 1, 2]),
        ([23, 0], "step", [0, 1, 2]),
        ([5, 5], "step", [0, 1, 2]),
        ([5, 5.25], "time", [5, 5.25, 5.5]),
    ],
)
def test_the_axis_shows_time_only_if_it_increases(times, axis, edges):
    timeline = Timeline.from_log(make_log(np.zeros((2, 1)), times))
    assert (timeline.axis, timeline.edges.tolist()) == (axis, edges)


@needs_chromium
def test_a_long_log_shows_dates_labels_and_a_spike_of_one_step(tmp_path):
    x = np.zeros((5_000, 2))
    x[1_234, 0], x[-1, 1] = 1, 1
    times = NEW_YEAR_2026 + 900 * np.arange(len(x))
    log = make_log(x, times, has_datetimes=True, labels={"x1": ["gas", "<b>oil</b>"]})
    write_page(tmp_path / "page.html", "plant", log)
    with start_browser() as browser:
        browser.get((tmp_path / "page.html").as_uri())
        assert browser.find_element("id", "step-label").text == "Step 4999, 2026-02-22 01:45:00 UTC"
        outputs = browser.find_elements("css selector", "#variables-plots output")
        assert [output.text for output in outputs] == ["0", "<b>oil</b>"]
        assert (
            browser.execute_script("return document.querySelector('.range').getBBox().height") > 80
        )
        assert browser.get_log("browser") == []
