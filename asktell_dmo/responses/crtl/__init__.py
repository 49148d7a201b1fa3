"""CRTL-DMOEA: cluster-based regression transfer learning.

X. Zhang, F. Qian and L. Zhang, "Cluster-based regression transfer learning for dynamic
multi-objective optimization", Processes 11(2):613, 2023.

`centroids` forecasts the clusters of the Pareto set, `screening` filters candidates with a
transfer model, `published` combines them as the paper does, and `guarded` is our variant.
"""

from asktell_dmo.responses.crtl.guarded import GuardedClusterTransfer
from asktell_dmo.responses.crtl.published import (
    ClusterForecast,
    ClusterTransfer,
    RegressionTransfer,
)

__all__ = ["ClusterForecast", "ClusterTransfer", "GuardedClusterTransfer", "RegressionTransfer"]
