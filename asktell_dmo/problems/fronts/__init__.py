"""Uniform samples of true Pareto fronts: curves, surfaces and constrained curves."""
