"""Generated problems, which lack the regularities of the public suites but have known fronts.

Each is a simple problem in latent coordinates. For m objectives, m - 1 position coordinates locate
a point in a simplex. Objective i is a power of the squared distance to vertex i, plus its own
weighted sum over the remaining distance coordinates. The decision variables are a rotation of the
latent coordinates about a moving centre, and may be warped so that no quadratic fits.
"""

from asktell_dmo.problems.generated.families import FAMILIES, HARSH, MILD, Family
from asktell_dmo.problems.generated.problem import Generated

__all__ = ["FAMILIES", "HARSH", "MILD", "Family", "Generated"]
