import numpy as np

import asktell_dmo as dmo
from asktell_dmo.optimizers.tracker.bayesian import fitting
from asktell_dmo.optimizers.tracker.bayesian.state import BayesianState


def test_results_that_no_fit_has_pruned_do_not_slow_the_next_fit(monkeypatch):
    """This is the state of a control loop whose asks keep missing their deadlines."""
    rng, state = np.random.default_rng(0), dmo.start(dmo.Space(0, [1] * 2), seed=1)
    for index in range(200):
        state, batch = (state.notify_change().suggest(rng.random(2)) if index > 2 else state).ask()
        state = state.tell(batch, batch.x**2)
    kernel, calls, fit_model = state.notify_change().kernel, [], fitting.fit_model
    monkeypatch.setattr(fitting, "fit_model", lambda *a: calls.append(a) or fit_model(*a))
    fitting.fit_output_model(
        BayesianState.from_memo(kernel.model.memo), kernel.environment.scene, rng
    )
    ((observations, *_, iteration_count, _),) = calls
    assert (len(observations), iteration_count) == (120, 1)
