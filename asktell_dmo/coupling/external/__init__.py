"""Simulators that run as subprocesses."""
