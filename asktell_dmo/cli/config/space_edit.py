"""Continue a saved state in the space of an edited study file."""

from collections.abc import Sequence

import attrs

from asktell_dmo.cli.config.loader import StudyConfig
from asktell_dmo.kernel.state import State
from asktell_dmo.values.errors import format_list
from asktell_dmo.values.space import Space
from asktell_dmo.values.variables import is_plain


def apply_space_edit(
    study: StudyConfig, state: State, stored_context: Sequence[str]
) -> tuple[State, str] | None:
    """Return the state in the study's space and a description of the edit, or None without one."""
    old, new = state.space, study.schema.space
    if not old.context:  # Only the journal has the context names of a format 1 state.
        names = stored_context or new.context[: len(state.context)]
        fields = attrs.asdict(old, recurse=False)
        fields["context"] = names
        old = Space.restore(**fields)
    if old == new and len(state.context) == len(new.context):
        return None
    if old != state.space:
        state = state.update_space(old, time=state.time)
    context = {
        n: v for n, v in zip(new.context, study.context, strict=True) if n not in old.context
    }
    state = state.update_space(new, {**study.default_values, **context}, time=state.time)
    return state, _describe_edit(old, new)


def _describe_edit(old: Space, new: Space) -> str:
    old_entries, new_entries = _list_entries(old), _list_entries(new)
    groups = {
        "added": [key for key in new_entries if key not in old_entries],
        "removed": [key for key in old_entries if key not in new_entries],
        "changed": [key for key, v in new_entries.items() if old_entries.get(key, v) != v],
    }
    parts = [f"{verb} {format_list(keys)}" for verb, keys in groups.items() if keys]
    return "; ".join(parts) or "changed the order of the columns"


def _list_entries(space: Space) -> dict[str, object]:
    entries: dict[str, object] = {"noisy": space.noisy}
    for index, name in enumerate(space.variables):
        variable = space.types[index] if space.types else None
        limits = (space.lower[index], space.upper[index], index in space.integers)
        entries[f"variable {name!r}"] = (
            limits if variable is None or is_plain(variable) else variable
        )
    entries |= {f"objective {n!r}": s for n, s in zip(space.objectives, space.signs, strict=True)}
    entries |= dict.fromkeys(f"constraint {name!r}" for name in space.inequalities)
    tolerances = zip(space.equalities, space.equality_tolerance, strict=True)
    entries |= {f"constraint {name!r}": tolerance for name, tolerance in tolerances}
    entries |= dict.fromkeys(f"context {name!r}" for name in space.context)
    return entries | ({"the linear constraints": space.linear} if space.linear else {})
