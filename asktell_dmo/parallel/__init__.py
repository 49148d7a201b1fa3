"""Executors and thread limits."""
