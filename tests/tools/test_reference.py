"""The generator of the API reference, on small stand-alone definitions."""

from functools import cached_property

import attrs
import pytest
from numpy.typing import ArrayLike

from tools.reference.__main__ import update_reference
from tools.reference.catalog import Entry, Page


def scale_points(x: ArrayLike, factor: float = 2.0, *, key=abs) -> ArrayLike:
    """Multiply `x` by `factor`.

    Parameters
    ----------
    x : array_like, shape (n, 2)
        The points,
        one in each row.
    factor, key

    Examples
    --------
    >>> 1 + 1
    2
    """


@attrs.frozen
class Interval:
    """A closed interval.

    Attributes
    ----------
    ends : array_like
    """

    ends: ArrayLike = attrs.Factory(list)

    @cached_property
    def width(self):
        """The distance between the ends."""

    def contains(self, value):
        """Return whether `value` is inside."""

    def _validate(self, value):
        pass


def make_pages(*values):
    entries = [Entry("package", value.__name__, value) for value in values]
    return [Page("page.md", "Title", "Summary.", entries)]


@pytest.fixture
def docs_directory(tmp_path):
    (tmp_path / "api.md").write_text("| `package` | `scale_points` | [Page](page.md) |\n")
    return tmp_path


def test_function_is_rendered_with_source_annotations(docs_directory):
    assert update_reference(docs_directory, make_pages(scale_points), check_only=False) == []
    text = (docs_directory / "reference/page.md").read_text()
    assert "scale_points(x: ArrayLike, factor: float = 2.0, *, key=abs) -> ArrayLike" in text
    assert "- `x` (array_like, shape (n, 2)): The points,\n  one in each row.\n- `factor, " in text
    assert "```pycon\n>>> 1 + 1\n2\n```" in text


def test_method_without_parameters_section_is_a_defect(docs_directory):
    pages = make_pages(scale_points, Interval)
    (defect,) = update_reference(docs_directory, pages, check_only=False)
    assert defect == f"Interval.contains ({__name__}) has no Parameters section"
    text = (docs_directory / "reference/page.md").read_text()
    assert "Interval(ends=...)" in text
    assert "The distance between the ends." in text
    assert "_validate" not in text


def test_name_missing_from_the_reference_is_a_defect(docs_directory):
    defects = update_reference(docs_directory, make_pages(), check_only=False)
    assert defects == ["scale_points is in api.md but on no page"]


@pytest.mark.parametrize("filename", ["page.md", "obsolete.md"])
def test_check_reports_a_stale_file_without_writing(docs_directory, filename):
    pages, path = make_pages(scale_points), docs_directory / "reference" / filename
    update_reference(docs_directory, pages, check_only=False)
    path.write_text("edited")
    (defect,) = update_reference(docs_directory, pages, check_only=True)
    assert defect.startswith(f"{filename} is not current")
    assert path.read_text() == "edited"
    update_reference(docs_directory, pages, check_only=False)
    assert update_reference(docs_directory, pages, check_only=True) == []
