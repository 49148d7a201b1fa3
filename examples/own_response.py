"""Write a response, test it, mix it with one of the library's, save the run and resume it.

Run: python examples/own_response.py. It needs the `testing` extra.
"""

import tempfile
from pathlib import Path

import numpy as np

import asktell_dmo as dmo
from asktell_dmo.study.indicators import igd


def follow_drift(history, rng):
    """Probe three step lengths along the smoothed drift, and move the population by the best."""
    last = history.past[-1].population
    if history.rounds == 0:
        previous = history.past[-2:][0].population  # At the first change, this is `last`.
        displacement = last.x.mean(axis=0) - previous.x.mean(axis=0)
        drift = (displacement + history.memo.get("drift", displacement)) / 2
        steps = np.outer([0.0, 1.0, 2.0], drift)
        test_points = history.repair(last.x[rng.integers(len(last))] + steps)
        return dmo.Probe(test_points, memo={"drift": drift, "steps": steps})
    results = history.probed  # Failed evaluations are absent; a tag is the index in the probe.
    if not len(results):
        return dmo.Proposal(history.repair(last.x))
    rank_sums = results.f.argsort(axis=0).argsort(axis=0).sum(axis=1)  # Independent of units.
    best = np.lexsort((rank_sums, history.space.violation(results)))[0]
    return dmo.Proposal(history.repair(last.x + history.memo["steps"][results.tags[best]]))


follow_drift.min_depth = 2  # `start` rejects an algorithm with a shorter history.


def run_environments(state, problem, indices):
    for index in indices:
        for _ in range(15):
            state, batch = state.ask()
            state = state.tell(batch, *problem.evaluate(batch.x, index))
        print(f"environment {index}: IGD {igd(state.front.f, problem.front(index)):.3f}")
        state = state.notify_change()
    return state


def main():
    dmo.testing.check_response(follow_drift)

    mixture = dmo.responses.Mixture([follow_drift, dmo.responses.Restart()], shares=[0.9, 0.1])
    algorithm = dmo.Algorithm(dmo.optimizers.NSGA2(), mixture, depth=2)
    problem = dmo.problems.get("FDA1")
    state = run_environments(dmo.start(problem.space, algorithm, seed=1), problem, range(4))

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "run.dmo")
        dmo.save(state, path)
        resumed = dmo.load(path, algorithm=algorithm)  # A state file contains no code.
    assert resumed == state
    run_environments(resumed, problem, range(4, 8))


if __name__ == "__main__":
    main()
