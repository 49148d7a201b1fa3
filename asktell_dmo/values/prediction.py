"""A model's estimates of the outputs at some points."""

from typing import ClassVar

import attrs

from asktell_dmo.values.records import ArrayRecord, Floats


@attrs.frozen(eq=False)
class Prediction(ArrayRecord):
    """The result of `State.predict_outputs`, in the caller's units and signs.

    Attributes
    ----------
    f, g, h : ndarray, shapes (n_points, n_objectives), (n_points, n_inequalities) and
        (n_points, n_equalities)
        The estimates of the true, noise-free outputs.
    f_std, g_std, h_std : ndarray
        Their standard deviations, with the same shapes.
    estimated : bool
        Always true: none of these values was evaluated.
    """

    f: Floats
    g: Floats
    h: Floats
    f_std: Floats
    g_std: Floats
    h_std: Floats
    estimated: ClassVar[bool] = True
