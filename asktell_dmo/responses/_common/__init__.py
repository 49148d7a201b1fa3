"""Helpers that several responses share."""
