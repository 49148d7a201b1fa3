"""Find output names in text."""

import re
from functools import lru_cache


class NameMatcher:
    """Matches complete output names. An exact spelling has priority over another case."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names
        self._spellings = {name.casefold(): name for name in names} | {n: n for n in names}
        # Longest first, so that "total cost" is not matched as "cost".
        self.alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        self.pattern = re.compile(rf"(?<![\w/])(?<!\w[.-])(?:{self.alternatives})(?!\w)", re.I)

    def resolve_name(self, spelling: str) -> str | None:
        """Return the output name that `spelling` stands for, if any."""
        return self._spellings.get(spelling) or self._spellings.get(spelling.casefold())

    def find_names(self, text: str) -> list[str]:
        """Return the output names in `text`, in order of occurrence."""
        return list(filter(None, map(self.resolve_name, self.pattern.findall(text))))


@lru_cache(maxsize=16)
def get_name_matcher(names: tuple[str, ...]) -> NameMatcher:
    return NameMatcher(names)
