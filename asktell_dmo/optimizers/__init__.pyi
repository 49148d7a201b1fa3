from .auxiliary_m2m import AuxiliaryM2M as AuxiliaryM2M
from .c_nsga2 import CNSGA2 as CNSGA2
from .dcmoea import DCMOEA as DCMOEA
from .m2m import M2M as M2M
from .moead import MOEAD as MOEAD
from .moead_de import MOEADDE as MOEADDE
from .nsga2 import NSGA2 as NSGA2
from .rm_meda import RMMEDA as RMMEDA
from .rvea import RVEA as RVEA
from .sgea import SGEA as SGEA
from .tracker import Tracker as Tracker

__all__: list[str]
