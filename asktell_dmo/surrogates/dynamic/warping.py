"""Output warping (Snelson, Rasmussen and Ghahramani 2003) with shifted Box-Cox transforms."""

import attrs
import numpy as np

from asktell_dmo.values.records import Floats, Ints

# Each candidate is a power, and a width in units of the distance from the minimum to the median.
# The indices are stored in saved states. Index 0 is the identity.
POWERS, RELATIVE_WIDTHS = np.transpose(
    [
        (1, 1),
        *((0.5, width) for width in (1, 0.1, 0.01)),
        *((0, width) for width in (10, 3, 1, 0.3, 0.1, 0.03, 0.01)),
        *((-1, width) for width in (10, 3, 1, 0.3)),
        *((-0.5, width) for width in (0.3, 0.1)),
        (2, 1),
    ]
)
_MAX_LOG = 40


@attrs.frozen(eq=False)
class Warping:
    """The map ``w = ((1 + u)^p - 1) / p`` of ``u = (y - minimum) / width``, for each output.

    Below the minimum it continues as ``w = u``, so the model can predict any improvement.
    """

    minimums: Floats
    spreads: Floats
    indices: Ints

    @classmethod
    def from_outputs(cls, y: Floats, indices: Ints) -> Warping:
        minimums = y.min(axis=0)
        spreads = np.sort(y, axis=0)[len(y) // 2] - minimums
        ranges = y.max(axis=0) - minimums
        spreads = np.where(spreads > 1e-9 * ranges, spreads, ranges)
        return cls(minimums, np.where(spreads > 0, spreads, 1.0), indices)

    @property
    def widths(self) -> Floats:
        return RELATIVE_WIDTHS[self.indices] * self.spreads

    def warp_outputs(self, y: Floats) -> Floats:
        return apply_box_cox((y - self.minimums) / self.widths, POWERS[self.indices])

    def restore_outputs(self, warped: Floats) -> tuple[Floats, Floats]:
        """Return the outputs y, and the derivatives dy/dw."""
        powers, positive = POWERS[self.indices], np.maximum(warped, 0)
        # A negative power has an asymptote, which a prediction may exceed.
        scaled = np.log1p(np.maximum(powers * positive, -0.999999)) / np.where(powers, powers, 1)
        logs, widths = np.minimum(np.where(powers, scaled, positive), _MAX_LOG), self.widths
        y = self.minimums + widths * (np.expm1(logs) + np.minimum(warped, 0))
        return y, widths * np.exp((1 - powers) * logs)


def apply_box_cox(u: Floats, powers: Floats) -> Floats:
    logs = np.log1p(np.maximum(u, 0))
    powered = np.expm1(powers * logs) / np.where(powers, powers, 1)
    return np.where(powers, powered, logs) + np.minimum(u, 0)
