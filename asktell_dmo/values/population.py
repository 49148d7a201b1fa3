"""Evaluated solutions: `Population` for many, and `Point` for one."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import attrs
import numpy as np
from numpy.typing import NDArray

from asktell_dmo.values import formatting
from asktell_dmo.values.columns import Columns, require_columns
from asktell_dmo.values.records import ArrayRecord, Floats, Ints
from asktell_dmo.values.space import Space

UNTAGGED = -1


@attrs.frozen(eq=False)
class Point(ArrayRecord):
    """One evaluated solution. ``point["name"]`` is a variable, a category's label or an output.

    Attributes
    ----------
    id : int
        The id under which it was asked.
    x : ndarray, shape (n_variables,)
        The decision vector.
    f, g, h : ndarray, shapes (n_objectives,), (n_inequalities,) and (n_equalities,)
        The objectives, inequalities and equalities.
    estimated : bool
        Whether `f`, `g` and `h` are a model's estimates, as in a noisy space.
    """

    id: int
    x: Floats
    f: Floats
    g: Floats
    h: Floats
    estimated: bool = False
    columns: Columns | None = attrs.field(default=None, repr=False)

    def _get_compared_values(self) -> tuple[object, ...]:
        return self._get_field_values()[:-1]

    def __getitem__(self, name: str) -> Any:
        columns, outputs = require_columns(self.columns, name), np.hstack([self.f, self.g, self.h])
        return columns.read_column(name, self.x[None], outputs[None], columns.outputs).item()


@attrs.frozen(eq=False, repr=False)
class Population(ArrayRecord):
    """Evaluated solutions of one environment.

    An integer index gives a `Point`; a slice, mask or index array gives a `Population`. In a
    population that a state returns, a name gives the column of a variable or an output.

    Attributes
    ----------
    ids : ndarray of int, shape (n_points,)
        The ids under which the solutions were asked.
    x : ndarray, shape (n_points, n_variables)
        The decision vectors.
    f : ndarray, shape (n_points, n_objectives)
        The objectives. A state returns them with the caller's signs; a component always receives
        them as minimised.
    g, h : ndarray, shapes (n_points, n_inequalities) and (n_points, n_equalities)
        The inequalities and equalities.
    tags : ndarray of int, shape (n_points,)
        The label that the generating component attached to each solution, or -1.
    """

    ids: Ints
    x: Floats
    f: Floats
    g: Floats
    h: Floats
    tags: Ints

    @classmethod
    def empty(cls, space: Space) -> Population:
        """Return a population with no solutions, and the columns of `space`.

        Parameters
        ----------
        space : Space

        Returns
        -------
        Population
        """
        no_ids = np.empty(0, dtype=np.int64)
        return cls(
            no_ids,
            np.empty((0, space.n_variables)),
            np.empty((0, space.n_objectives)),
            np.empty((0, space.n_inequalities)),
            np.empty((0, space.n_equalities)),
            no_ids,
        )

    @classmethod
    def join(cls, populations: Sequence[Population]) -> Population:
        """Concatenate one or more populations, in order.

        Parameters
        ----------
        populations : sequence of Population

        Returns
        -------
        Population
        """
        nonempty = [population for population in populations if len(population.ids)]
        if len(nonempty) <= 1:
            return nonempty[0] if nonempty else populations[0]
        return cls(
            np.concatenate([population.ids for population in nonempty]),
            np.concatenate([population.x for population in nonempty]),
            np.concatenate([population.f for population in nonempty]),
            np.concatenate([population.g for population in nonempty]),
            np.concatenate([population.h for population in nonempty]),
            np.concatenate([population.tags for population in nonempty]),
        )

    @property
    def outputs(self) -> Floats:
        """The columns of `f`, `g` and `h` in one matrix."""
        return np.hstack([self.f, self.g, self.h])

    def with_outputs(self, outputs: Floats) -> Population:
        """Return the same solutions with `f`, `g` and `h` taken from `outputs`.

        Parameters
        ----------
        outputs : ndarray, shape (n_points, n_objectives + n_constraints)
            The columns of `f`, then `g`, then `h`.

        Returns
        -------
        Population
        """
        f, g, h = np.split(outputs, np.cumsum([self.f.shape[1], self.g.shape[1]]), axis=1)
        return attrs.evolve(self, f=f.copy(), g=g.copy(), h=h.copy())

    def drop_duplicates(self) -> Population:
        """Return the first solution with each id, in order."""
        return self[np.sort(np.unique(self.ids, return_index=True)[1])]

    def __add__(self, other: Population) -> Population:
        return Population.join((self, other))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Point]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Point: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> Population: ...
    def __getitem__(self, index: Any) -> Point | Population:
        if isinstance(index, (int, np.integer)):
            x, f, g, h = (column[index].copy() for column in (self.x, self.f, self.g, self.h))
            return Point(int(self.ids[index]), x, f, g, h)
        if not (isinstance(index, np.ndarray) and index.dtype.kind == "i"):
            index = np.arange(len(self.ids))[index]
        # take() is several times faster than indexing on small matrices, and never returns a view.
        columns = (self.ids, self.x, self.f, self.g, self.h, self.tags)
        return Population(*[column.take(index, 0) for column in columns])

    def __repr__(self) -> str:
        return f"Population({len(self)} solutions, f={np.array2string(self.f, threshold=12)})"


@attrs.frozen(eq=False, repr=False)
class PopulationView(Population):
    """A population as a state returns it, which prints as a table with named columns.

    If `estimated` is true, `f`, `g` and `h` are a model's estimates of their true values.
    """

    space: Space
    estimated: bool

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Point: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> PopulationView: ...
    @overload
    def __getitem__(self, index: str) -> NDArray[Any]: ...
    def __getitem__(self, index: Any) -> Any:
        columns = self.space.columns
        if isinstance(index, str):
            return columns.read_column(index, self.x, self.outputs, columns.outputs)
        selected = Population.__getitem__(self, index)
        if isinstance(selected, Point):
            return attrs.evolve(selected, estimated=self.estimated, columns=columns)
        return attrs.evolve(self, **attrs.asdict(selected, recurse=False))

    def make_table(self) -> formatting.Table:
        names = self.space.objectives + self.space.variables + self.space.constraints
        order = self.f[:, 0].argsort(kind="stable")
        values = np.hstack([self.f, self.x, self.g, self.h])
        labels = self.space.columns.labels
        return formatting.make_table(self.ids[order], names, values[order], labels)

    def _format_title(self) -> str:
        return f"{len(self)} solution{'s' * (len(self) != 1)}{', estimated' * self.estimated}"

    def __repr__(self) -> str:
        return formatting.format_text(self._format_title(), self.make_table())

    def _repr_html_(self) -> str:
        return formatting.format_html(self._format_title(), self.make_table())
