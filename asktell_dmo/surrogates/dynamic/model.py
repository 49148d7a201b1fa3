"""The `Surrogate` that combines one `DynamicGP` for each group of outputs."""

from functools import cached_property

import attrs
import numpy as np

from asktell_dmo.surrogates.dynamic.gaussian_process import DynamicGP, WarpedPosterior
from asktell_dmo.surrogates.dynamic.warping import Warping
from asktell_dmo.surrogates.transforms import InputTransform, OutputTransform
from asktell_dmo.values.records import Floats, Ints


@attrs.frozen(eq=False)
class DynamicModel:
    """A model of the current environment. Consecutive groups of outputs belong to `processes`.

    The posterior is not Gaussian after the warping. Its `mean` is the median, and its `std` the
    distance to the quantile one standard deviation nearer to an improvement or to the boundary.
    """

    processes: tuple[DynamicGP, ...]
    n_objectives: int
    output_transform: OutputTransform
    input_transform: InputTransform = attrs.field(factory=InputTransform)

    @cached_property
    def warping(self) -> Warping:
        columns = zip(
            *(attrs.astuple(p.warping, recurse=False) for p in self.processes), strict=True
        )
        return Warping(*map(np.concatenate, columns))

    @cached_property
    def group_indices(self) -> Ints:
        """The index of each output's process."""
        return np.repeat(np.arange(len(self.processes)), [p.y.shape[1] for p in self.processes])

    @cached_property
    def output_stds(self) -> Floats:
        """The prior standard deviation of each warped output, at a relative variance of 1."""
        # Only for constraints, where too small a variance costs feasibility.
        first_constraint = self.group_indices[self.n_objectives - 1] + 1
        variances = [
            p.variances * (p.compute_exact_fit_correction() if index >= first_constraint else 1)
            for index, p in enumerate(self.processes)
        ]
        return np.sqrt(np.concatenate(variances))

    @cached_property
    def warped_boundaries(self) -> Floats:
        """The warped value of each output at which it is 0 in the problem's units."""
        return self.warping.warp_outputs(self.output_transform.compute_standardized_zeros())

    @cached_property
    def noise_variances(self) -> Floats:
        """The relative noise variance of each process."""
        return np.array([process.noise_variance for process in self.processes])

    @property
    def noise_std(self) -> Floats:
        return (
            np.sqrt(self.noise_variances)[self.group_indices]
            * self.output_stds
            * self.warping.widths
        )

    def compute_posterior(
        self, inputs: Floats, output_indices: Ints | None = None
    ) -> DynamicPosterior:
        """Return the posterior at `inputs`, which are points of the unit box minus 0.5."""
        groups = [process.compute_posterior(inputs + 0.5) for process in self.processes]
        if output_indices is None:
            output_indices = np.arange(len(self.group_indices))
        return DynamicPosterior(self, groups, output_indices)


@attrs.frozen(eq=False)
class DynamicPosterior:
    """The `Posterior` of a `DynamicModel`, for sorted `output_indices`."""

    model: DynamicModel
    groups: list[WarpedPosterior]
    output_indices: Ints

    @cached_property
    def warped_mean(self) -> Floats:
        """The mean of all warped outputs, of shape (n_points, n_outputs)."""
        return np.hstack([group.mean for group in self.groups])

    @property
    def group_variances(self) -> Floats:
        """The relative variances, of shape (n_points, n_groups)."""
        return np.column_stack([group.variance for group in self.groups])

    def compute_warped_std(self, group_variances: Floats) -> Floats:
        return np.sqrt(group_variances)[:, self.model.group_indices] * self.model.output_stds

    @cached_property
    def _restored(self) -> tuple[Floats, Floats]:
        mean, slopes = self.model.warping.restore_outputs(self.warped_mean)
        return mean[:, self.output_indices], slopes[:, self.output_indices]

    @property
    def mean(self) -> Floats:
        return self._restored[0]

    @property
    def std(self) -> Floats:
        return self.compute_std(self.group_variances)

    def compute_std(self, group_variances: Floats) -> Floats:
        """Return `std` for other variances, such as those after pending evaluations."""
        is_objective = np.arange(self.warped_mean.shape[1]) < self.model.n_objectives
        is_lowered = is_objective | (self.warped_mean > self.model.warped_boundaries)
        steps = np.where(is_lowered, -1, 1) * self.compute_warped_std(group_variances)
        quantiles = self.model.warping.restore_outputs(self.warped_mean + steps)[0]
        return np.abs(quantiles[:, self.output_indices] - self.mean)

    @cached_property
    def gradient(self) -> Floats:
        gradients = [
            group.covariance.compute_gradient(alpha) for group, alpha, _ in self._selection
        ]
        return np.concatenate(gradients, axis=1) * self._restored[1][:, :, None]

    def compute_hessian(self, output_weights: Floats) -> Floats:
        """Return the Hessian without the warping's curvature, which lies along the gradient."""
        weights, size = (
            output_weights * self._restored[1],
            self.groups[0].covariance.points.shape[1],
        )
        return sum(
            (
                group.covariance.compute_hessian(weights[:, mask] @ alpha.T)
                for group, alpha, mask in self._selection
                if weights[:, mask].any()
            ),
            np.zeros((len(weights), size, size)),
        )

    def select_outputs(self, output_indices: Ints) -> DynamicPosterior:
        return DynamicPosterior(self.model, self.groups, self.output_indices[output_indices])

    @cached_property
    def _selection(self) -> list[tuple[WarpedPosterior, Floats, Ints]]:
        """Each needed group, its selected outputs' weights, and their positions."""
        owners, selection = self.model.group_indices, []
        for index, group in enumerate(self.groups):
            if len(positions := np.flatnonzero(owners[self.output_indices] == index)):
                columns = self.output_indices[positions] - owners.searchsorted(index)
                selection.append((group, group.process.alpha[:, columns], positions))
        return selection
