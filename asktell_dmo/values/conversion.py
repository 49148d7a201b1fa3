"""Convert points, outputs and contexts from one space to another, by name."""

from collections.abc import Sequence

import attrs
import numpy as np

from asktell_dmo.values.errors import ArgumentError
from asktell_dmo.values.records import Floats
from asktell_dmo.values.space import Space


@attrs.frozen(eq=False)
class SpaceConversion:
    """The two spaces of `State.update_space`, and the values that new columns had until now.

    `default_x` is in the caller's units, and has one entry for each variable of `new`.
    """

    old: Space
    new: Space
    default_x: Floats
    default_context: Floats

    def __attrs_post_init__(self) -> None:
        changed = self.old.columns.labels.keys() ^ self.new.columns.labels.keys()
        for name in sorted(changed & set(self.old.variables) & set(self.new.variables))[:1]:
            raise ArgumentError(
                f"space: expected {name!r} to be categorical in both spaces or in neither; "
                "give the new variable another name"
            )

    def convert_points(self, z: Floats) -> Floats:
        """Return old search coordinates in the new caller's units. A removed label becomes NaN."""
        old, new = self.old, self.new
        x = select_columns(old.decode_points(z), old.variables, new.variables, self.default_x)
        for name in old.columns.labels.keys() & new.columns.labels.keys():
            column, new_labels = new.variables.index(name), new.columns.labels[name]
            indices = {label: index for index, label in enumerate(new_labels)}
            new_indices = np.array([indices.get(a, np.nan) for a in old.columns.labels[name]])
            x[:, column] = new_indices[x[:, column].astype(int)]
        return x

    def convert_outputs(self, outputs: Floats) -> Floats:
        """Return minimised outputs in the new columns. A new output is 0."""
        old, new = self.old, self.new
        f, g, h = old.split_outputs(outputs)
        return np.hstack(
            [
                select_columns(f * old.signs, old.objectives, new.objectives, 0.0) * new.signs,
                select_columns(g, old.inequalities, new.inequalities, 0.0),
                select_columns(h, old.equalities, new.equalities, 0.0),
            ]
        )

    def convert_contexts(self, contexts: Floats) -> Floats:
        """Return a matrix of contexts in the new columns. Unnamed values match by position."""
        if not (self.old.context or self.new.context):
            return contexts
        old_names = (self.old.context or self.new.context)[: contexts.shape[1]]
        return select_columns(contexts, old_names, self.new.context, self.default_context)


def select_columns(
    values: Floats, names: Sequence[str], new_names: Sequence[str], defaults: Floats | float
) -> Floats:
    """Return the columns `new_names` of a matrix with the columns `names`, or their `defaults`."""
    indices = {name: index for index, name in enumerate(names)}
    shared = [index for index, name in enumerate(new_names) if name in indices]
    selected = np.full((len(values), len(new_names)), defaults, dtype=float)
    selected[:, shared] = values[:, [indices[new_names[index]] for index in shared]]
    return selected
