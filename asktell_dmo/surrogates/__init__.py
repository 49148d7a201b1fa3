"""Surrogate models of a problem's objectives and constraints."""
