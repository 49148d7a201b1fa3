"""Detectors, which test for changes of the environment that the caller does not announce."""

from asktell_dmo.detectors.noisy import NoisySentinels
from asktell_dmo.detectors.sentinels import Sentinels

__all__ = ["NoisySentinels", "Sentinels"]
