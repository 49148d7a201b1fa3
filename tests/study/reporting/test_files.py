import csv
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.study import compare
from tests.browser import needs_chromium, start_browser

NAME_WITH_MARKUP = "=1+1 </script><img src=x onerror=alert(1)> \\input{x} $_&%#^~ é λ 中"


def require_programs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    user_problem = dmo.problems.Custom(
        f"[*] {NAME_WITH_MARKUP}",
        dmo.Space([0], [1], objectives=[NAME_WITH_MARKUP, "$b$"]),
        lambda x, k: np.hstack([x, 1 - x]) + k,
    )
    algorithms = {
        "dnsga2-a": "dnsga2-a",
        NAME_WITH_MARKUP: dmo.Algorithm(dmo.optimizers.NSGA2(), dmo.responses.Restart()),
        "broken": dmo.Algorithm(dmo.optimizers.NSGA2(), lambda history, rng: NAME_WITH_MARKUP / 2),
    }
    settings = {
        "population": 16,
        "first_generations": 100,
        "generations": 3,
        "changes": 3,
        "runs": 6,
    }
    with ThreadPoolExecutor(1) as executor:
        compare(
            ["DF1", "DF11", "DCF1", user_problem],
            algorithms,
            out=out,
            executor=executor,
            **settings,
        )
    return out


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_files_are_consistent_and_escape_formulas(report_directory):
    runs, environments = (
        read_csv(report_directory / "runs.csv"),
        read_csv(report_directory / "environments.csv"),
    )
    assert {run["algorithm"] for run in runs} == {"dnsga2-a", f"'{NAME_WITH_MARKUP}", "broken"}
    assert (len(runs), len(environments)) == (4 * 3 * 6, 4 * 2 * 6 * 3)
    igd = [float(row["igd"]) for row in environments[:18]]
    assert float(runs[0]["migd"]) == pytest.approx(np.mean(igd[:3]))
    assert float(read_csv(report_directory / "means.csv")[0]["capped_migd"]) == pytest.approx(
        np.mean(igd)
    )
    assert [row["verdict"] for row in read_csv(report_directory / "tests.csv")[2:4]] == [
        "worse",
        "too few runs",
    ]


def test_every_table_shows_the_evaluations(report_directory):
    tables = (report_directory / "tables.tex").read_text().split(r"\begin{table}")[1:]
    assert len(tables) >= 7
    assert all("Evaluations" in table and "& 1,744 & 1,744 & none" in table for table in tables)
    assert r"DF1 & \textbf{" in tables[0]


@require_programs("pdflatex")
def test_latex_compiles(report_directory):
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    result = subprocess.run(
        command, cwd=report_directory, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout


@needs_chromium
def test_page_is_interactive_and_escapes_names(report_directory):
    from selenium.webdriver.common.keys import Keys
    from selenium.webdriver.support.select import Select

    with start_browser() as browser:
        browser.get((report_directory / "report.html").as_uri())

        def get_plotted_paths():
            return [
                path.get_attribute("d") for path in browser.find_elements("class name", "points")
            ]

        before = get_plotted_paths()
        browser.find_element("id", "environment").send_keys(Keys.ARROW_RIGHT)
        assert browser.find_element("id", "environment-label").text == "Environment 2"
        assert len(before) == 3
        assert before[0] != get_plotted_paths()[0]
        Select(browser.find_element("id", "case")).select_by_index(3)
        for element_id in ("legend", "front-plot", "case"):
            assert NAME_WITH_MARKUP in browser.find_element("id", element_id).get_attribute(
                "textContent"
            )
        assert "Runs that crashed: 24" in browser.find_element("tag name", "body").text
        images = "return [...document.images].map(i => i.naturalWidth > 0 && i.src.slice(0, 5))"
        assert browser.execute_script(images) == ["data:"] * 3
        assert browser.get_log("browser") == []
