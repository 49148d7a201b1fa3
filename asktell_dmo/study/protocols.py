"""Benchmark protocols: the budgets and rules under which algorithms are compared."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import attrs

from asktell_dmo import problems
from asktell_dmo.study.cases import Case, Rules
from asktell_dmo.study.suites import SUITES, expand_suite
from asktell_dmo.values.errors import ArgumentError, make_unknown_name_error
from asktell_dmo.values.validation import check_integer, make_argument_error, require_integer

MAX_CHANGES = 10_000
MAX_GENERATIONS = 1_000_000


@attrs.frozen(kw_only=True)
class Schedule:
    """An evaluation budget, in generations of `population` evaluations.

    Parameters
    ----------
    first_generations, generations : int
        The length of environment 0, and of each later environment.
    changes : int
        The number of changes in a run, at least `first_scored`.
    first_scored : int
        The index of the first scored environment.
    population : int or None
        The population size. None selects 100, or 150 for more than two objectives.
    n_t : tuple of (int or None)
        Changes per unit of time. Each value yields one case; None is the problem's default.

    Raises
    ------
    ArgumentError
        If a setting has the wrong type or is out of range.
    """

    first_generations: int = attrs.field(validator=require_integer(1, MAX_GENERATIONS))
    generations: int = attrs.field(validator=require_integer(1, MAX_GENERATIONS))
    changes: int
    first_scored: int = attrs.field(default=1, validator=require_integer(0, MAX_CHANGES))
    population: int | None = 100
    n_t: tuple[int | None, ...] = (None,)

    def __attrs_post_init__(self) -> None:
        if self.population is not None:
            check_integer("population", self.population, 2)
        if not self.n_t:
            raise make_argument_error("n_t", "one or more integers", self.n_t)
        check_integer("changes", self.changes, self.first_scored, MAX_CHANGES)


@attrs.frozen(kw_only=True)
class Protocol:
    """A benchmark protocol: rules, and a budget for every problem.

    Parameters
    ----------
    name : str
        The name shown in reports.
    suite : str
        The default of the `problems` argument of `compare`.
    runs : int
        The default of the `runs` argument of `compare`.
    schedule : Schedule
        The budget of every problem that `by_suite` does not cover.
    by_suite : mapping of str to Schedule
        Budgets for the members of particular `SUITES`.
    rules : Rules
        How evaluations are charged and runs are scored.
    """

    name: str
    suite: str
    runs: int
    schedule: Schedule
    by_suite: Mapping[str, Schedule] = attrs.field(factory=dict)
    rules: Rules = attrs.field(factory=Rules)

    def replace_settings(self, clock: str | None = None, **settings: Any) -> Protocol:
        """Return a copy with another clock or other budgets. A value of None changes nothing.

        Parameters
        ----------
        clock : {"evaluation", "generation"}, optional
            Replaces `Rules.clock`.
        **settings
            Fields of `Schedule`, replaced in every schedule. `n_t` may be a single integer.

        Returns
        -------
        Protocol

        Raises
        ------
        ArgumentError
            If a setting is unknown or out of range.
        """
        overrides = {name: value for name, value in settings.items() if value is not None}
        for name in overrides.keys() - attrs.fields_dict(Schedule):
            raise make_unknown_name_error("setting", name, ["clock", *attrs.fields_dict(Schedule)])
        if (n_t := overrides.get("n_t")) is not None:
            overrides["n_t"] = tuple(n_t) if isinstance(n_t, Iterable) else (n_t,)
        return attrs.evolve(
            self,
            schedule=attrs.evolve(self.schedule, **overrides),
            by_suite={
                suite: attrs.evolve(schedule, **overrides)
                for suite, schedule in self.by_suite.items()
            },
            rules=self.rules if clock is None else attrs.evolve(self.rules, clock=clock),
        )

    def build_cases(self, *entries: str | problems.Problem) -> list[Case]:
        """Return the distinct cases of the requested problems.

        Parameters
        ----------
        *entries : str or Problem
            Problems, or names of problems or suites. The default is `suite`.

        Returns
        -------
        list of Case

        Raises
        ------
        ArgumentError
            If a name is unknown, or two different problems have the same name.
        """
        by_label: dict[str, Case] = {}
        members = (problem for entry in entries or [self.suite] for problem in expand_suite(entry))
        for problem in members:
            for case in self._generate_cases(problem):
                if by_label.setdefault(case.label, case) != case:
                    raise ArgumentError(
                        f"problems: two different problems have the name {case.label!r}"
                    )
        return list(by_label.values())

    def _generate_cases(self, problem: str | problems.Problem) -> Iterator[Case]:
        schedule, n_t_values = self.schedule, tuple[int | None, ...]([None])
        if isinstance(problem, str):
            instance = problems.get(problem)
            problem, schedule = instance.name, self._find_schedule(instance.name)
            if "n_t" in attrs.fields_dict(type(instance)):
                n_t_values = schedule.n_t
        else:
            instance = problem
        population = schedule.population or (100 if instance.space.n_objectives <= 2 else 150)
        for n_t in n_t_values:
            yield Case(
                problem=problem,
                n_t=n_t,
                population=population,
                first_budget=schedule.first_generations * population,
                budget=schedule.generations * population,
                first_scored=schedule.first_scored,
                last=schedule.changes,
                rules=self.rules,
            )

    def _find_schedule(self, name: str) -> Schedule:
        names = {name, name.partition(":")[0]}  # The variant "FDA2:2004" is in the suite of FDA2.
        for suite, schedule in self.by_suite.items():
            if not names.isdisjoint(SUITES[suite]):
                return schedule
        return self.schedule


_DF_SCHEDULE = Schedule(first_generations=50, generations=10, changes=30)
_DCF_SCHEDULE = Schedule(first_generations=60, generations=10, changes=30)
# Guo and Wei state 10,000 and 3,000 evaluations, counting objectives and constraints separately.
_DCMOP_SCHEDULE = Schedule(first_generations=50, generations=15, changes=20)
_CRTL_SCHEDULE = Schedule(
    first_generations=10,
    generations=10,
    changes=19,
    first_scored=0,
    population=None,
    n_t=(5, 10, 20),
)
_GENERATED_SCHEDULE = Schedule(first_generations=30, generations=10, changes=24, population=50)
_GENERATION_CLOCK_RULES = Rules(clock="generation", scored="population", capped=False)

PROTOCOLS: Mapping[str, Protocol] = {
    protocol.name: protocol
    for protocol in (
        Protocol(
            name="default",
            suite="DF",
            runs=5,
            schedule=_DF_SCHEDULE,
            by_suite={
                "CRTL": _CRTL_SCHEDULE,
                "DCMOP": _DCMOP_SCHEDULE,
                "DCF": _DCF_SCHEDULE,
                "DCP": _DCF_SCHEDULE,
                "mild": _GENERATED_SCHEDULE,
                "harsh": _GENERATED_SCHEDULE,
            },
        ),
        Protocol(
            name="scarce",
            suite="narrow",
            runs=5,
            schedule=Schedule(first_generations=25, generations=5, changes=24, population=20),
        ),
        Protocol(
            name="crtl",
            suite="CRTL",
            runs=20,
            schedule=_CRTL_SCHEDULE,
            rules=_GENERATION_CLOCK_RULES,
        ),
        Protocol(
            name="guo-wei",
            suite="DCMOP",
            runs=30,
            schedule=_DCMOP_SCHEDULE,
            rules=Rules(
                announced=False, scored="population", constraint_cost=0.5, delta=2.0, paired=True
            ),
        ),
        Protocol(
            name="cec2018",
            suite="DF",
            runs=20,
            schedule=attrs.evolve(_DF_SCHEDULE, first_scored=0),
            rules=_GENERATION_CLOCK_RULES,
        ),
    )
}


def resolve_protocol(protocol: object) -> Protocol:
    """Return `protocol` itself, or the entry of `PROTOCOLS` with that case-insensitive name."""
    if isinstance(protocol, Protocol):
        return protocol
    if not isinstance(protocol, str) or protocol.casefold() not in PROTOCOLS:
        raise make_unknown_name_error("protocol", protocol, PROTOCOLS)
    return PROTOCOLS[protocol.casefold()]
