"""Derive each transition's random generator from a seed and a counter."""

from hashlib import shake_128
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence


class _HashedSeed(ISpawnableSeedSequence):
    """Replaces `SeedSequence`, whose construction takes a tenth of a small generation's time."""

    def __init__(self, seed: int, counter: int) -> None:
        self._key = b"%d/%d" % (seed, counter)
        self._spawner: SeedSequence | None = None

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        digest = shake_128(self._key).digest(n_words * np.dtype(dtype).itemsize)
        return np.frombuffer(digest, dtype)

    def spawn(self, n_children: int) -> Any:
        self._spawner = self._spawner or SeedSequence(self.generate_state(4))
        return self._spawner.spawn(n_children)


def make_generator(seed: int, counter: int) -> Generator:
    """Return a generator that is independent of those for other seeds and counters."""
    return Generator(PCG64(_HashedSeed(seed, counter)))  # type: ignore[arg-type]
