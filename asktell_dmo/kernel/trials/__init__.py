"""Trials: candidates from the queue to their results."""
