"""Bayesian optimisation on the dynamic model: the tracker's search when evaluations are few."""
