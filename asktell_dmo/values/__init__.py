"""Immutable value types that all other layers share."""
