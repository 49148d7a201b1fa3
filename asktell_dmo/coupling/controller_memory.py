"""What a controller remembers besides its state. A checkpoint holds it as journal metadata."""

from typing import Any

import attrs
import numpy as np

from asktell_dmo.kernel.state import State
from asktell_dmo.storage.operations import JsonObject, SetPreference
from asktell_dmo.values.records import Floats

_METADATA_KEY = "controller"


@attrs.frozen(eq=False)
class ControllerMemory:
    """The field names are keys of the journal's format.

    Attributes
    ----------
    default_preference
        The preference that the caller set on the state, which steps without prices or limits use.
    applied, near
        The last point chosen, and the point that breaks ties in the current step.
    region
        After a conflict, its `lower`, `upper` and `linear`, which the state cannot hold.
    """

    default_preference: SetPreference
    applied: Floats | None = None
    near: Floats | None = None
    region: JsonObject | None = None

    def to_metadata(self, state: State) -> JsonObject:
        content = attrs.asdict(self) | {"preference": attrs.asdict(SetPreference.from_state(state))}
        return {
            _METADATA_KEY: content | _identify_state(state) | {"environment": state.environment}
        }

    @classmethod
    def from_metadata(cls, metadata: JsonObject, state: State) -> ControllerMemory:
        """Restore the entries that still describe `state`, which the caller may have changed."""
        content, preference = metadata.get(_METADATA_KEY, {}), SetPreference.from_state(state)
        if any(content.get(key) != value for key, value in _identify_state(state).items()):
            return cls(preference)
        if content["preference"] == attrs.asdict(preference):
            preference = SetPreference(**content["default_preference"])
        applied, near = (
            None if content[key] is None else np.array(content[key], float)
            for key in ("applied", "near")
        )
        is_current = content["environment"] == state.environment
        return cls(preference, applied, near, content["region"] if is_current else None)


def _identify_state(state: State) -> dict[str, Any]:
    space = state.space
    return {"seed": state.seed, "names": [*space.variables, *space.objectives]}
