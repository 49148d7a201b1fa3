import numpy as np

from asktell_dmo.surrogates.dynamic.state import SHIFT_COUNT, EnvironmentTable, Observations


def make_inputs(x, environment_count=3):
    indices = np.arange(environment_count)
    offsets = np.zeros((environment_count, SHIFT_COUNT, x.shape[1]))
    table = EnvironmentTable(indices, indices * 2.0, np.sin(indices)[:, None], offsets)
    environments, is_regular = np.resize(indices, len(x)), np.ones(len(x), dtype=bool)
    return table.make_inputs(Observations(x, x[:, :1], environments, x[:, 0], is_regular))
