"""The package's imports are layered, acyclic and lazy."""

import ast
import graphlib
import importlib.metadata
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import asktell_dmo as dmo

PACKAGE = "asktell_dmo"
LAYERS = [
    ["cli"],
    ["study"],
    ["coupling"],
    ["testing"],
    ["storage"],
    ["algorithms"],
    ["problems"],
    ["optimizers", "responses", "detectors"],
    ["kernel"],
    ["surrogates"],
    ["numerics"],
    ["parallel"],
    ["io"],
    ["values"],
]
LAYER_INDICES = {name: index for index, names in enumerate(LAYERS) for name in names}


def find_imported_names(path, package):
    """Yield the qualified name of each import, also in functions and `TYPE_CHECKING` blocks."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def build_import_graph(root):
    """Return {module: the modules that it imports} for the package under `root`.

    Stubs count too, since they list a package's lazy imports.
    """
    imported_names = {}
    for path in [*(root / PACKAGE).rglob("*.py"), *(root / PACKAGE).glob("*/**/*.pyi")]:
        parts = path.relative_to(root).with_suffix("").parts
        names = imported_names.setdefault(".".join(parts).removesuffix(".__init__"), set())
        names.update(find_imported_names(path, package=".".join(parts[:-1])))
    return {
        module: {name if name in imported_names else name.rpartition(".")[0] for name in names}
        & imported_names.keys()
        for module, names in imported_names.items()
    }


def is_import_allowed(importer, imported):
    """Allow imports within a subpackage, and of lower layers. The root exposes every layer."""
    if imported == PACKAGE:
        return False
    source, target = importer.split(".")[1], imported.split(".")[1]
    return source == target or LAYER_INDICES[source] < LAYER_INDICES[target]


def find_layer_violations(graph):
    edges = [(importer, imported) for importer in graph for imported in graph[importer]]
    return sorted(edge for edge in edges if not is_import_allowed(*edge))


def find_cycle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


@pytest.fixture(scope="module")
def import_graph():
    return build_import_graph(Path(__file__).parents[1])


def test_imports_point_to_lower_layers(import_graph):
    assert "asktell_dmo.values.space" in import_graph["asktell_dmo.problems.base"]
    assert find_layer_violations(import_graph) == []


def test_modules_have_no_import_cycle(import_graph):
    assert find_cycle(import_graph) == []


def test_upward_sideways_and_cyclic_imports_are_detected(tmp_path):
    sources = {
        "responses/a.py": "import asktell_dmo.optimizers.b",
        "optimizers/b.py": "from asktell_dmo.values import c",
        "values/c.py": "def load():\n    from .d import name",
        "values/d.py": "from asktell_dmo.values.c import load\nfrom ..kernel import e",
        "kernel/e.py": "",
    }
    for filename, source in sources.items():
        path = tmp_path / PACKAGE / filename
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
    graph = build_import_graph(tmp_path)
    assert find_layer_violations(graph) == [
        ("asktell_dmo.responses.a", "asktell_dmo.optimizers.b"),
        ("asktell_dmo.values.d", "asktell_dmo.kernel.e"),
    ]
    assert set(find_cycle(graph)) == {"asktell_dmo.values.c", "asktell_dmo.values.d"}


def list_loaded_modules(code):
    script = f"import sys, asktell_dmo as dmo; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_version_matches_the_metadata_and_loads_no_library():
    assert dmo.__version__ == importlib.metadata.version("asktell-dmo")
    assert not {"numpy", "attrs"} & list_loaded_modules("dmo.__version__")


def test_start_loads_no_slow_library_and_no_other_method():
    loaded = list_loaded_modules("dmo.start(dmo.Space([0], [1]), 'nsga2').ask()")
    assert not {"scipy", "sklearn", "statsmodels", "matplotlib", "typer"} & loaded
    assert not {"asktell_dmo.optimizers.tracker", "asktell_dmo.responses.crtl"} & loaded


def test_listing_every_name_needs_no_extra():
    loaded = list_loaded_modules(
        "import inspect; inspect.getmembers(dmo); from asktell_dmo import *"
    )
    assert "asktell_dmo.study" in loaded
    assert not {"hypothesis", "matplotlib", "distributed", "lightsim2grid", "gest_api"} & loaded
