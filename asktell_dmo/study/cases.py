"""A benchmark case: one problem, its evaluation budget, and the rules for charging and scoring."""

from typing import Any, Literal

import attrs

from asktell_dmo import problems, responses
from asktell_dmo.detectors import NoisySentinels, Sentinels
from asktell_dmo.kernel.interfaces import Algorithm
from asktell_dmo.study.suites import GENERATED_PREFIX
from asktell_dmo.values.errors import make_unknown_name_error
from asktell_dmo.values.space import Space
from asktell_dmo.values.validation import Validator, require_bool, require_number

# The fraction of the population that is re-evaluated to detect a change (Guo and Wei, 2025).
_DETECTOR_FRACTION = 0.1
_DMOEA_CP_DETECTOR_FRACTION = 0.05


def _require_choice(*choices: str) -> Validator:
    def validate_choice(_: object, field: Any, value: object) -> None:
        if value not in choices:
            raise make_unknown_name_error(field.name, value, choices)

    return validate_choice


@attrs.frozen(kw_only=True)
class Rules:
    """How a protocol charges evaluations, announces changes, scores runs and tests differences.

    Parameters
    ----------
    clock : {"evaluation", "generation"}
        With "evaluation", every evaluation is charged to the budget. With "generation", only the
        optimiser's initial sample and offspring are, so change detection and responses are free.
    announced : bool
        Whether `notify_change` is called. If not, dynamic algorithms receive a change detector.
    scored : {"front", "population"}
        The attribute of the state that is scored.
    constraint_cost : float
        The charge for a constraint-only evaluation. Below 1, its objectives are withheld.
    delta : float, optional
        The boundary width of DMOEA/CP, used if the algorithm does not set one.
    capped : bool
        Whether the primary metric is the capped MIGD. It always is if any environment ends without
        a feasible solution.
    paired : bool
        Whether to use the Wilcoxon signed-rank test on runs of equal seed, instead of the rank-sum
        test.

    Raises
    ------
    ArgumentError
        If a setting has the wrong type or is out of range.
    """

    clock: str = attrs.field(
        default="evaluation", validator=_require_choice("evaluation", "generation")
    )
    announced: bool = attrs.field(default=True, validator=require_bool)
    scored: Literal["front", "population"] = attrs.field(
        default="front", validator=_require_choice("front", "population")
    )
    constraint_cost: float = attrs.field(default=1.0, validator=require_number(0))
    delta: float | None = attrs.field(
        default=None, validator=attrs.validators.optional(require_number(0))
    )
    capped: bool = attrs.field(default=True, validator=require_bool)
    paired: bool = attrs.field(default=False, validator=require_bool)

    def configure_algorithm(self, algorithm: Algorithm, space: Space) -> Algorithm:
        """Add the `delta` and the change detector that these rules prescribe.

        Parameters
        ----------
        algorithm : Algorithm
            The algorithm as the caller defined it. Its own `delta` and detector take precedence.
        space : Space
            The problem's space. A noisy one needs a statistical detector.

        Returns
        -------
        Algorithm
        """
        response, fraction = algorithm.response, _DETECTOR_FRACTION
        if isinstance(response, responses.CompositePrediction):
            fraction = _DMOEA_CP_DETECTOR_FRACTION
            if response.delta is None:
                response = attrs.evolve(response, delta=self.delta)
                algorithm = attrs.evolve(algorithm, response=response)
        is_static = response is responses.reevaluate  # It reacts only to announced changes.
        if self.announced or algorithm.detector or is_static:
            return algorithm
        detector = NoisySentinels() if space.noisy else Sentinels(share=fraction)
        return attrs.evolve(algorithm, detector=detector)


@attrs.frozen(kw_only=True)
class Case:
    """A problem with its budget.

    Attributes
    ----------
    problem
        The name of a built-in problem, or a user's problem.
    n_t
        The number of changes per unit of time; None selects the problem's default.
    first_budget, budget
        The charged evaluations in environment 0, and in each later environment.
    first_scored, last
        The indices of the first scored environment and of the final environment.
    traced
        Whether IGD is also recorded after every `population` charged evaluations.
    """

    problem: str | problems.Problem
    n_t: int | None = None
    population: int = 100
    first_budget: int
    budget: int
    first_scored: int = 1
    last: int
    rules: Rules = attrs.field(factory=Rules)
    traced: bool = False

    @property
    def name(self) -> str:
        return self.problem if isinstance(self.problem, str) else self.problem.name

    @property
    def label(self) -> str:
        """The name that identifies this case within a comparison."""
        return self.name if self.n_t is None else f"{self.name} n_t={self.n_t}"

    @property
    def generated(self) -> bool:
        """Whether the problem is a generated one, which is scored on normalised objectives."""
        return self.name.startswith(GENERATED_PREFIX)

    @property
    def space(self) -> Space:
        """The problem's space for seed 0."""
        return self.build_problem(0).space

    def build_problem(self, seed: int) -> problems.Problem:
        """Return the problem. `seed` selects the instance of a randomised built-in problem."""
        if not isinstance(self.problem, str):
            return self.problem
        is_randomized = self.generated or self.problem == "dMOP3"
        return problems.get(self.problem, n_t=self.n_t, seed=seed if is_randomized else None)

    def get_cumulative_budget(self, k: int) -> int:
        """Return the number of charged evaluations at which environment `k` ends."""
        return self.first_budget + k * self.budget
