"""The response of DMOEA/CP: composite prediction of the feasible region and the Pareto set.

Z. Guo and J. Wei, "Composite predictive evolutionary algorithm for dynamic constrained
multi-objective problems", Control Theory & Applications 42(2), 2025.

This is a reconstruction from the paper's prose, as its pseudo-code was not available.
`constraint_shift` classifies the old solutions into the paper's four sets; `simple`, `integrated`
and `denoising` are the three predictors; and `response` combines them. Each module states which of
its choices are ours.
"""

from asktell_dmo.responses.composite.response import CompositePrediction

__all__ = ["CompositePrediction"]
