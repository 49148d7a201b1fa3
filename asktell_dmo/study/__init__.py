"""Benchmark algorithms on problems, and compare the results statistically."""

from asktell_dmo.study.cases import Rules
from asktell_dmo.study.comparison import compare
from asktell_dmo.study.protocols import PROTOCOLS, Protocol, Schedule
from asktell_dmo.study.suites import SUITES

__all__ = ["PROTOCOLS", "SUITES", "Protocol", "Rules", "Schedule", "compare"]
