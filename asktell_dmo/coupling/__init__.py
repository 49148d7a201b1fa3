"""Ways to connect a simulator: executors, external programs and the control loop.

The generator for gest-api is `asktell_dmo.coupling.gest.GestGenerator`.
"""

from asktell_dmo.coupling.conflicts import Conflict
from asktell_dmo.coupling.controller import Controller
from asktell_dmo.coupling.dataframe import read_log, to_frame
from asktell_dmo.coupling.driver import Interrupted, Run, run
from asktell_dmo.coupling.evaluation import Candidate, Failure
from asktell_dmo.coupling.explanation import Explanation
from asktell_dmo.coupling.external.pipe import Pipe
from asktell_dmo.coupling.external.program import Program
from asktell_dmo.coupling.outputs import Limit, Outputs
from asktell_dmo.coupling.progress import Progress, StagnationCriterion
from asktell_dmo.coupling.pymoo_problem import PymooProblem
from asktell_dmo.coupling.step import Step
from asktell_dmo.values.errors import OutageError, SimulatorError

__all__ = [
    "Candidate",
    "Conflict",
    "Controller",
    "Explanation",
    "Failure",
    "Interrupted",
    "Limit",
    "OutageError",
    "Outputs",
    "Pipe",
    "Program",
    "Progress",
    "PymooProblem",
    "Run",
    "SimulatorError",
    "StagnationCriterion",
    "Step",
    "read_log",
    "run",
    "to_frame",
]
