"""Regression, classification and clustering for the responses."""
