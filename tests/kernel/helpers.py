import numpy as np

import asktell_dmo as dmo


def evaluate_spheres(x, shift=0.0):
    return np.column_stack([((x - shift) ** 2).sum(axis=1), ((x - 1) ** 2).sum(axis=1)])


def run_evaluations(state, count, simulate=evaluate_spheres, batch_size=None):
    """Evaluate at least `count` candidates. Return the state, and all of them as one batch."""
    end, batches = state.evaluations + count, []
    while state.evaluations < end:
        state, batch = state.ask(batch_size)
        outputs = simulate(batch.x)
        state = state.tell(batch, *(outputs if isinstance(outputs, tuple) else [outputs]))
        batches.append(batch)
    return state, dmo.Batch.join(batches)


def make_plant(fuels=("gas", "oil", "coal"), **options):
    """Return a space with a variable of every type."""
    variables = {
        "gain": dmo.Real(1e-6, 1e2, log=True),
        "valve": dmo.Real(0, 1, step=0.05),
        "diesel": dmo.Real(18, 60, semicontinuous=True),
        "pumps": dmo.Integer(1, 4),
        "pipe": dmo.Ordinal([80, 100, 150]),
        "fuel": dmo.Categorical(fuels),
    }
    names = {"objectives": ["cost", "risk"], "inequalities": ["heat"], "context": ["load"]}
    return dmo.Space.from_variables(variables, **names | options)


def simulate_plant(batch):
    loss = (np.log10(batch["gain"]) + 3) ** 2 / 10 + (batch["fuel"] != "oil") + batch["diesel"] / 60
    return {
        "cost": loss + batch["valve"],
        "risk": loss + 1 - batch["valve"],
        "heat": batch["pumps"] - 3.5,
    }


def run_plant(state, count, simulate=simulate_plant, **ask_options):
    """Like `run_evaluations`, for a simulator that reads and returns columns by name."""
    end, batches = state.evaluations + count, []
    while state.evaluations < end:
        state, batch = state.ask(end - state.evaluations, **ask_options)
        state = state.tell(batch, simulate(batch))
        batches.append(batch)
    return state, dmo.Batch.join(batches)
