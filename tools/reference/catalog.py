"""The public names, grouped into the pages of the API reference."""

import inspect
import re
from importlib import import_module

import attrs

import asktell_dmo as dmo

INTERFACE_NAMES = (
    *("Algorithm", "Optimizer", "Search", "Offspring", "Scene", "Memo", "Response", "History"),
    *("Environment", "Proposal", "Probe", "Detector", "Verdict"),
)
# Constructors and members that have no underscore only because other packages call them.
INTERNAL_NAMES = frozenset(
    {
        "Algorithm.prepare",
        "Outputs.from_space",
        "Pipe.cancel_evaluation",
        "Pipe.is_parsing",
        "Pipe.limit_threads",
        "Program.cancel_evaluation",
        "Program.is_parsing",
        "Program.limit_threads",
        "Scene.clip_and_round",
        "Scene.region",
        "Scene.scale_unit_samples",
        "Space.intersect_bounds",
        "Space.restore",
        "Space.split_outputs",
        "State",
    }
)
HOOK_NAMES = ("SupportsPrepare", "SupportsReport", "NeedsPopulations", "NeedsHistory")


@attrs.frozen
class Entry:
    """A public object, with the module from which users import it."""

    module: str
    name: str
    value: object


@attrs.frozen
class Page:
    """One file of the reference. `show_members` is false where only the settings are public."""

    filename: str
    title: str
    summary: str
    entries: list[Entry]
    show_members: bool = True


def list_entries(module_name, names=None):
    """Return the entries for `names`; by default for `__all__`, or all public definitions."""
    module = import_module(module_name)
    if names is None:
        names = getattr(module, "__all__", None) or [
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and getattr(value, "__module__", None) == module_name
        ]
    entries = [Entry(module_name, name, getattr(module, name)) for name in names]
    return [entry for entry in entries if not inspect.ismodule(entry.value)]


def list_pages():
    """Return every page of the reference."""
    hooks = [name for name in HOOK_NAMES if name not in dmo.__all__]
    component_names = [*INTERFACE_NAMES, *(name for name in HOOK_NAMES if name not in hooks)]
    return [
        Page(
            "core.md",
            "Core",
            "Spaces, states, batches, results, saving and errors.",
            list_entries("asktell_dmo", sorted(set(dmo.__all__) - set(component_names))),
        ),
        Page(
            "components.md",
            "Component interfaces",
            "What the author of an optimiser, a response or a detector implements and receives.",
            list_entries("asktell_dmo", component_names)
            + list_entries("asktell_dmo.kernel.interfaces", hooks)
            + list_entries("asktell_dmo.values.memo", ["MemoRecord", "memo_field"]),
        ),
        Page(
            "methods.md",
            "Methods",
            "The settings of the built-in optimisers, responses and detectors.",
            list_entries("asktell_dmo.optimizers")
            + list_entries("asktell_dmo.responses")
            + list_entries("asktell_dmo.detectors"),
            show_members=False,
        ),
        Page(
            "testing.md",
            "Testing",
            "Contract checks and Hypothesis strategies.",
            list_entries("asktell_dmo.testing"),
        ),
        Page(
            "coupling.md",
            "Coupling",
            "Evaluation loops, external programs and adapters for other libraries.",
            list_entries("asktell_dmo.coupling")
            + list_entries("asktell_dmo.coupling.gest", ["GestGenerator"]),
        ),
        Page(
            "problems.md",
            "Problems",
            "Benchmarks, generated problems and problems of your own.",
            list_entries("asktell_dmo.problems")
            + list_entries("asktell_dmo.problems.generated", ["Family", "Generated"]),
        ),
        Page(
            "study.md",
            "Studies",
            "Comparisons, quality indicators and plots.",
            list_entries("asktell_dmo.study")
            + list_entries("asktell_dmo.study.indicators")
            + list_entries("asktell_dmo.study.plots", ["plot_front", "plot_motion", "plot_path"]),
        ),
    ]


def find_omitted_names(index_text, pages):
    """Return the names in the second column of docs/api.md that no page contains."""
    cells = re.findall(r"^\|[^|]*\|([^|]*)\|[^|]*\|$", index_text, re.M)
    listed = {name for cell in cells for name in re.findall(r"`(\w+)`", cell)}
    return sorted(listed - {entry.name for page in pages for entry in page.entries})
