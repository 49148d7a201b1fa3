"""Diversity introduction: reinitialise or mutate a fraction of the population.

K. Deb, U. B. Rao N. and S. Karthik, "Dynamic multi-objective optimization and decision-making using
modified NSGA-II: a case study on hydro-thermal power scheduling", EMO 2007. Version A of DNSGA-II
is ``Restart(share=0.2)``, and version B is ``Mutate()``.
"""

import attrs
from numpy.random import Generator

from asktell_dmo.numerics.variation import apply_polynomial_mutation
from asktell_dmo.responses._common.sampling import pad_with_uniform, subsample_points
from asktell_dmo.values.history import History, Proposal
from asktell_dmo.values.validation import require_number


@attrs.frozen(kw_only=True)
class Restart:
    """Replaces random solutions with uniform points.

    Parameters
    ----------
    share : float, default 1.0
        The fraction of the population to replace.

    Raises
    ------
    ArgumentError
        If `share` is outside [0, 1].
    """

    share: float = attrs.field(default=1.0, validator=require_number(0, 1))

    def __call__(self, history: History, rng: Generator) -> Proposal:
        retained_count = round((1 - self.share) * history.size)
        retained = subsample_points(history.past[-1].x, retained_count, rng)
        return Proposal(pad_with_uniform(retained, history, rng))


@attrs.frozen(kw_only=True)
class Mutate:
    """Applies polynomial mutation to random solutions.

    Parameters
    ----------
    share : float, default 0.2
        The fraction of the population to mutate.
    rate : float, default 1.0
        The mutation probability of each variable of such a solution.
    index : float, default 10.0
        The distribution index. A lower index gives longer steps.

    Raises
    ------
    ArgumentError
        If a setting is out of range.
    """

    share: float = attrs.field(default=0.2, validator=require_number(0, 1))
    rate: float = attrs.field(default=1.0, validator=require_number(0, 1))
    index: float = attrs.field(default=10.0, validator=require_number(0))

    def __call__(self, history: History, rng: Generator) -> Proposal:
        x = rng.permutation(history.past[-1].x)
        count = round(self.share * len(x))
        x[:count] = apply_polynomial_mutation(
            x[:count], history.lower, history.upper, rng, self.rate, self.index
        )
        return Proposal(history.repair(x))
