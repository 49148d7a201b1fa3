"""Write the API reference, or check that it is current."""

import argparse
import sys
from pathlib import Path

from tools.reference.catalog import find_omitted_names, list_pages
from tools.reference.markdown import Renderer, render_index

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"


def find_stale_files(directory, expected):
    """Return the Markdown files that are missing, outdated or not in `expected`."""
    actual = {path.name: path.read_text(encoding="utf-8") for path in directory.glob("*.md")}
    return sorted(name for name in actual | expected if actual.get(name) != expected.get(name))


def update_reference(docs_directory, pages, *, check_only):
    """Rewrite the stale pages unless `check_only`, and return the defects that remain."""
    renderer, directory = Renderer(pages), docs_directory / "reference"
    expected = {page.filename: renderer.render_page(page) for page in pages}
    expected["README.md"] = render_index(pages)
    omitted = find_omitted_names((docs_directory / "api.md").read_text(encoding="utf-8"), pages)
    defects = renderer.defects + [f"{name} is in api.md but on no page" for name in omitted]
    for filename in find_stale_files(directory, expected):
        if check_only:
            defects.append(f"{filename} is not current; run python -m tools.reference")
        elif filename in expected:
            directory.mkdir(exist_ok=True)
            (directory / filename).write_text(expected[filename], encoding="utf-8", newline="\n")
        else:
            (directory / filename).unlink()
    return defects


def main():
    parser = argparse.ArgumentParser(prog="python -m tools.reference", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail if outdated")
    check_only = parser.parse_args().check
    if defects := update_reference(DOCS_DIRECTORY, list_pages(), check_only=check_only):
        sys.exit("\n".join(defects))


if __name__ == "__main__":
    main()
