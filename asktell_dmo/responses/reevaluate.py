"""The simplest response, which makes no prediction."""

from numpy.random import Generator

from asktell_dmo.values.history import History, Proposal


def reevaluate(history: History, rng: Generator) -> Proposal:
    """Propose the last population for re-evaluation.

    Parameters
    ----------
    history : History
        Only the last environment is used.
    rng : numpy.random.Generator
        Unused.

    Returns
    -------
    Proposal
        The last population, repaired to the current bounds and linear constraints.
    """
    return Proposal(history.repair(history.past[-1].x))
