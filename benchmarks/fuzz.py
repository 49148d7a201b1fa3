"""Fuzz a parser: anything but success or a `dmo.Error` is a crash. Needs atheris.

Run: python -m benchmarks.fuzz state|study|table|results|protocol -max_total_time=600
"""

import contextlib
import random
import re
import shutil
import sys
import tempfile
import warnings
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["asktell_dmo", "tomllib"]):
    import asktell_dmo as dmo
    import asktell_dmo.storage.schema
    from asktell_dmo.cli.commands.serve import handle_line
    from asktell_dmo.cli.config.loader import read_study
    from asktell_dmo.cli.config.schedule import read_schedule
    from asktell_dmo.cli.session import open_study_session
    from asktell_dmo.coupling.external.output_parser import parse_outputs

ROOT = Path(__file__).parents[1]
STUDY_DIRECTORY = Path(
    shutil.copytree(ROOT / "examples/pump_study", Path(tempfile.mkdtemp()) / "study")
)
STUDY_TEXT = (STUDY_DIRECTORY / "study.toml").read_bytes()
(STUDY_DIRECTORY / "quick.toml").write_bytes(b'algorithm = "nsga2"\n' + STUDY_TEXT)
PUMP_STUDY = read_study(STUDY_DIRECTORY / "quick.toml")


def fuzz_state(data):
    """Load `data` under a matching header, or the checksum would reject nearly every input."""
    text, _, arrays = data.partition(b"\n")
    sizes = len(text), len(arrays), zlib.crc32(text + arrays)
    (STUDY_DIRECTORY / "a.dmo").write_bytes(
        b"asktell-dmo state 1\n%d %d %d\n" % sizes + text + arrays
    )
    dmo.load(STUDY_DIRECTORY / "a.dmo")


def read_state_seeds():
    for path in ROOT.glob("tests/storage/version1/*.dmo"):
        _, sizes, body = path.read_bytes().split(b"\n", 2)
        length = int(sizes.split()[0])
        yield body[:length] + b"\n" + body[length:]


def fuzz_study(data):
    (STUDY_DIRECTORY / "study.toml").write_bytes(data)
    config = read_study(STUDY_DIRECTORY / "study.toml")
    config.create_initial_state()
    config.get_run_settings()
    config.build_simulator(STUDY_DIRECTORY / "work")


def fuzz_table(data):
    (STUDY_DIRECTORY / "day.csv").write_bytes(data)
    read_schedule(PUMP_STUDY.get_run_settings(), PUMP_STUDY.schema, PUMP_STUDY.context)


def fuzz_results(data):
    parse_outputs(data.decode(errors="replace"), ["cost", "risk", "total mass"], ["risk"])


def fuzz_protocol(data):
    (STUDY_DIRECTORY / "b.dmo").unlink(missing_ok=True)
    with open_study_session(PUMP_STUDY, STUDY_DIRECTORY / "b.dmo", 1) as session:
        for line in data.splitlines():
            handle_line(session, line)


SEEDS = {
    fuzz_state: list(read_state_seeds()),
    fuzz_study: [
        STUDY_TEXT,
        STUDY_TEXT.replace(b"{min = 2, max = 6}", b"{equals = 2, tolerance = 0.1}")
        + b"[[linear]]\nterms = {speed = 1, pumps = 2}\nmax = 5\n",
        b'noisy = true\ndetector = "sentinels"\nalgorithm = "moead"\n' + STUDY_TEXT,
    ],
    fuzz_table: [
        (STUDY_DIRECTORY / "day.csv").read_bytes(),
        b'Title\r\nDate;Time;Demand\r\n13.01.2026;06:00;"1.080,5"\r\n14.01.2026;7:00 PM;#N/A\r\n',
        b"sep=\t\ntimestamp\tdemand\n2026-01-13T06:00+01:00\t1e2\n",
    ],
    fuzz_results: [
        b"t,cost,risk\nCOST = 1.0D+03\ntotal mass: 7\nRISK ****",
        b'{"cost": 1, "risk": null, "total mass": 0.1+101}',
        b"1 2 3",
    ],
    fuzz_protocol: [
        b'{"call": "ask", "n": 3, "tag": 1, "protocol": 1}\n' + line
        for line in (
            b'{"call": "tell", "again": true, "adjusted": true, "results": [{"id": 0, "energy": 1, '
            b'"reserve": "2", "pressure": 3, "speed": 1, "pumps": 2}]}\n{"call": "front"}\n'
            b'{"call": "choose", "prices": {"energy": 1}, "limits": {"reserve": 1}, '
            b'"near": {"speed": 1, "pumps": 2}}',
            b'{"call": "change", "context": {"demand": 3}, "lower": [0.5, 2], "time": 4, '
            b'"linear": {"A": [[1, 1]], "lb": [null], "ub": [4]}}\n{"call": "ask"}',
            b'{"call": "cancel", "ids": [1]}\n{"call": "pending"}\n{"call": "status"}',
            b'{"call": "suggest", "rows": [{"speed": 1, "pumps": 2}]}\n{"call": "ask"}',
        )
    ],
}


VALUE_PATTERN = re.compile(rb'"[^"\n]*"|-?\d[\d.e+-]*|true|false|null|\[[^][]*\]|\{[^{}]*\}|\w')
EDGE_VALUES = [
    *b"0 -1 0.5 1e308 1e-320 99999999999 NaN nan Infinity inf true null [] {} [[]] [1,[2]]".split(),
    *rb'"" "1" "id" "\u0000" "\ud800" "{{" "../a" 1979-05-27 00:00+99:99'.split(),
    *(b"9" * digits for digits in (20, 400, 5000)),
    *"\u0130 \u0131 \u017f \u0663 \u00b2".encode().split(),
]


def mutate_input(data, max_size, seed):
    """Replace an entire value half of the time, as byte mutations rarely parse as JSON or TOML."""
    rng = random.Random(seed)
    match = VALUE_PATTERN.search(data, rng.randrange(len(data) + 1))
    if not match or rng.random() < 0.5:
        return atheris.Mutate(data, max_size)
    return (data[: match.start()] + rng.choice(EDGE_VALUES) + data[match.end() :])[:max_size]


def main(name, *options):
    (parse,) = (parser for parser in SEEDS if parser.__name__ == f"fuzz_{name}")
    corpus = STUDY_DIRECTORY.parent / "corpus"
    corpus.mkdir()
    for index, seed in enumerate(SEEDS[parse]):
        (corpus / str(index)).write_bytes(seed)

    def run_parser(data):
        with contextlib.suppress(dmo.Error), warnings.catch_warnings(action="error"):
            parse(data)

    atheris.Setup(
        [name, str(corpus), "-timeout=60", "-max_len=50000", *options],
        run_parser,
        custom_mutator=mutate_input,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
