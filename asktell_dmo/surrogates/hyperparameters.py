"""What one Gaussian-process fit passes to the next. The memo keys are part of the file format."""

import attrs

from asktell_dmo.values.memo import MemoRecord, memo_field
from asktell_dmo.values.records import Floats


@attrs.frozen(eq=False)
class PriorMean(MemoRecord):
    """The coefficients of a `QuadraticMean`, and the output scale in which they were fitted."""

    gradient: Floats = memo_field("slopes")
    hessian: Floats = memo_field("curvatures")
    y_scale: Floats = memo_field("units")


@attrs.frozen(eq=False)
class Hyperparameters(MemoRecord):
    """The warm start of a fit. A field is None until it has been learnt.

    Attributes
    ----------
    variances : ndarray of shape (n_terms,) or None
        The signal variances of the covariance function's terms, then the noise model's variances.
    input_projection : ndarray of shape (n_inputs, n_inputs) or None
        The linear map from an input to its position along the Pareto front.
    prior_mean : PriorMean or None
    """

    variances: Floats | None = memo_field("amplitudes", default=None)
    input_projection: Floats | None = memo_field("frame", default=None)
    prior_mean: PriorMean | None = None
