"""The protocols through which a search uses a surrogate model.

A model works in its own coordinates. `Surrogate.input_transform` maps the unit box to its inputs,
and `Surrogate.output_transform` maps its outputs to the problem's units. The outputs are the
objectives, then the inequalities, then the equalities.
"""

from typing import Protocol

from asktell_dmo.surrogates.transforms import InputTransform, OutputTransform
from asktell_dmo.values.records import Floats, Ints


class Posterior(Protocol):
    """A model's predictive distribution at fixed points, in the model's coordinates.

    Compute the properties on first use: with many outputs, callers read `gradient` only from the
    smaller posteriors that `select_outputs` returns.
    """

    @property
    def mean(self) -> Floats:
        """The posterior mean, of shape (n_points, n_outputs)."""

    @property
    def std(self) -> Floats:
        """The posterior standard deviation without noise, of shape (n_points, n_outputs)."""

    @property
    def gradient(self) -> Floats:
        """The gradient of `mean`, of shape (n_points, n_outputs, n_inputs)."""

    def compute_hessian(self, output_weights: Floats) -> Floats:
        """Return the Hessian of a weighted sum of the means, or a symmetric approximation.

        `output_weights` has shape (n_points, n_outputs), and the result has shape
        (n_points, n_inputs, n_inputs). With Lagrange multipliers as the weights, this is the
        Hessian of the Lagrangian.
        """

    def select_outputs(self, output_indices: Ints) -> Posterior:
        """Return the posterior of the outputs at `output_indices`, at the same points."""


class Surrogate(Protocol):
    """A fitted model of all objectives and constraints."""

    @property
    def input_transform(self) -> InputTransform:
        """The map from the unit box to the model's inputs."""

    @property
    def output_transform(self) -> OutputTransform:
        """The map from the model's outputs to the problem's units."""

    @property
    def noise_std(self) -> Floats:
        """The standard deviation of the noise in the model's outputs, of shape (n_outputs,)."""

    def compute_posterior(self, inputs: Floats, output_indices: Ints | None = None) -> Posterior:
        """Return the posterior at `inputs`, of shape (n_points, n_inputs).

        It covers the outputs at `output_indices`, or all outputs by default.
        """
