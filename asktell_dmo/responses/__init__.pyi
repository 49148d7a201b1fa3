from .autoencoding import Autoencoding as Autoencoding
from .centroid import shift_centroid as shift_centroid
from .composite import CompositePrediction as CompositePrediction
from .crtl import ClusterForecast as ClusterForecast
from .crtl import ClusterTransfer as ClusterTransfer
from .crtl import GuardedClusterTransfer as GuardedClusterTransfer
from .crtl import RegressionTransfer as RegressionTransfer
from .diversity import Mutate as Mutate
from .diversity import Restart as Restart
from .forecast_race.selection import ForecastRace as ForecastRace
from .kalman import KalmanPrediction as KalmanPrediction
from .kgb import BayesianKnowledge as BayesianKnowledge
from .knee_transfer import KneeTransfer as KneeTransfer
from .memory import Memory as Memory
from .mixture import Mixture as Mixture
from .pps import PopulationPrediction as PopulationPrediction
from .reevaluate import reevaluate as reevaluate
from .steering import SteerAndRestart as SteerAndRestart
from .steering import SteerHalf as SteerHalf
from .transfer_components import TransferComponents as TransferComponents

__all__: list[str]
