"""Find the section that a line of a program's output belongs to."""

import re

from asktell_dmo.coupling.external.formats.lexicon import NON_RESULT_WORDS, RESULT_WORDS

_MAX_HEADING_LENGTH = 200
# "Title:", "title {", "[title]" or "=== title ===".
_HEADING = re.compile(r"[^\d=]*(?:[:{]|= *\{)|\[[^\d]*\]|[-=*#]{2,}[^\d]*")


class HeadingTracker:
    """Finds the heading of a line, as in YAML, INI files and sectioned reports.

    Lines must be queried in order. Each line of the text is examined once.
    """

    def __init__(self, text: str) -> None:
        self._text, self._offset = text, 0
        self._heading, self._heading_indent, self._body_indent = "", 0, -1
        self._indents: dict[str, int] = {}  # The smallest indentation of each name so far.

    def is_in_other_section(self, name: str, line_start: int) -> bool:
        """Return whether the heading makes `name` on that line a different quantity."""
        if line_start >= self._offset:
            line_end = self._text.find("\n", line_start)
            line_end = len(self._text) if line_end < 0 else line_end
            for line in self._text[self._offset : line_end].split("\n"):
                self._read_line(line)
            self._offset = line_end + 1
        indent = max(self._body_indent, 0)
        smallest_indent = self._indents[name] = min(self._indents.get(name, indent), indent)
        if not self._heading:
            return False
        is_nested = indent > smallest_indent >= self._heading_indent
        return bool(NON_RESULT_WORDS.search(self._heading)) or (
            is_nested and not RESULT_WORDS.search(self._heading)
        )

    def _read_line(self, line: str) -> None:
        content = line.strip()
        indent = len(line) - len(line.lstrip())
        if not content:
            if self._body_indent >= 0:
                self._heading = ""
        elif not content.strip("-=*#"):
            return  # An underline.
        elif len(content) <= _MAX_HEADING_LENGTH and _HEADING.fullmatch(content):
            self._heading, self._heading_indent, self._body_indent = content, indent, -1
        else:
            if indent <= self._heading_indent < self._body_indent:
                self._heading = ""
            self._body_indent = indent
