"""The default optimiser: a surrogate-assisted evolutionary algorithm. See docs/tracker.md."""

from asktell_dmo.optimizers.tracker.optimizer import Tracker

__all__ = ["Tracker"]
