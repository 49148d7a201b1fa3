"""Import slow libraries in `prepare`, so that the first change does not pay the import time."""

from importlib import import_module

from asktell_dmo.numerics.distances import MAX_PAIRWISE_ROWS
from asktell_dmo.values.scene import Scene
from asktell_dmo.values.validation import check_integer

ASSIGNMENT_MODULE = "scipy.optimize"
OLS_MODULE = "statsmodels.regression.linear_model"
SVM_MODULE = "sklearn.svm"


def prepare_model(scene: Scene, *module_names: str) -> None:
    """Import the modules. Raise `ArgumentError` if the population exceeds `MAX_PAIRWISE_ROWS`."""
    check_integer("population", scene.size, 2, MAX_PAIRWISE_ROWS)
    for name in module_names:
        import_module(name)
