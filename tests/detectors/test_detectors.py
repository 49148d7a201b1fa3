import attrs
import numpy as np
import pytest

import asktell_dmo as dmo
from asktell_dmo.detectors import NoisySentinels, Sentinels
from tests.helpers import (
    CONSTRAINED_SPACE,
    make_population,
    make_scene,
    make_shifted_problem,
    run_evaluations,
)
from tests.internals import get_detector_memo

SCENE = make_scene(CONSTRAINED_SPACE)
NOISE_MODELS = {"constant": lambda exact: 0.01, "proportional": lambda exact: 0.01 * np.abs(exact)}


def make_noisy_simulator(rng, noise="constant", shift=0.0):
    """Return a simulator with 1% noise, whose outputs are offset by `shift` standard deviations."""

    def simulate(x):
        exact = np.hstack([make_shifted_problem(0.5)(x)[0], x[:, :1] - 0.8])
        observed = exact + NOISE_MODELS[noise](exact) * (shift + rng.normal(size=exact.shape))
        return observed[:, :2], observed[:, 2:]

    return simulate


def run_checks(detector, simulators, rng):
    """Yield one verdict for each simulator. The population is evaluated on the first."""
    population, memo = make_population(SCENE.uniform(20, rng), simulators[0]), dmo.Memo()
    for simulate in simulators:
        probe = detector.sentinels(population, memo, SCENE, rng)
        verdict = detector.judge(make_population(probe.x, simulate), probe.memo or memo, SCENE)
        memo = verdict.memo
        yield verdict.changed


@pytest.mark.parametrize("noise", NOISE_MODELS)
def test_false_alarm_rate_is_below_one_percent(noise):
    rng = np.random.default_rng(1)
    verdicts = [
        list(run_checks(NoisySentinels(), [make_noisy_simulator(rng, noise)] * 30, rng))
        for _ in range(100)
    ]
    assert np.mean(verdicts) <= 0.01
    assert all(run_checks(Sentinels(), [make_noisy_simulator(rng, noise)] * 30, rng))


@pytest.mark.parametrize("noise", NOISE_MODELS)
@pytest.mark.parametrize("stationary_checks", [1, 6])
def test_shift_of_five_std_in_one_output_is_detected_within_two_checks(noise, stationary_checks):
    rng, verdicts = np.random.default_rng(2), []
    for trial in range(200):
        shift = 5 * np.eye(3)[trial % 3] * rng.choice([-1, 1])
        simulators = [make_noisy_simulator(rng, noise)] * stationary_checks + [
            make_noisy_simulator(rng, noise, shift)
        ] * 2
        verdicts.append(
            any(list(run_checks(NoisySentinels(), simulators, rng))[stationary_checks:])
        )
    assert np.mean(verdicts) >= 0.95


def test_slow_drift_is_detected():
    rng = np.random.default_rng(3)
    assert any(
        run_checks(
            NoisySentinels(), [make_noisy_simulator(rng, shift=i / 20) for i in range(80)], rng
        )
    )


def test_quantized_outputs_cause_few_false_alarms():
    rng = np.random.default_rng(4)

    def simulate_quantized(x):
        return tuple(np.round(values, 2) for values in make_noisy_simulator(rng)(x))

    assert (
        np.mean(
            [list(run_checks(NoisySentinels(), [simulate_quantized] * 5, rng)) for _ in range(100)]
        )
        <= 0.01
    )


@pytest.mark.parametrize("name", ["nsga2", "moead"])
def test_noisy_run_detects_each_change_with_few_false_alarms(name):
    """Selection bias in the population must not be detected as a change."""
    rng = np.random.default_rng(5)
    state = dmo.start(CONSTRAINED_SPACE, name, population=20, seed=1, detector=NoisySentinels())
    state = run_evaluations(state, make_noisy_simulator(rng), 28 * 300)
    assert state.environment <= 3
    for step in range(1, 11):
        before = state.environment
        state = run_evaluations(state, make_noisy_simulator(rng, shift=5.0 * step), 2 * 28 + 1)
        assert state.environment == before + 1
        state = run_evaluations(state, make_noisy_simulator(rng, shift=5.0 * step), 150)


@pytest.mark.parametrize("detector", [Sentinels(), NoisySentinels()], ids=repr)
def test_constraint_only_changes_of_dcf1_are_detected(detector):
    problem = dmo.problems.get("DCF1")
    x = np.full((1, 10), 0.4)
    state = dmo.start(problem.space, "dnsga2-a", population=20, seed=1, detector=detector)
    for k in range(8):
        assert np.array_equal(problem.evaluate(x, k)[0], problem.evaluate(x, 0)[0])
        state = run_evaluations(state, lambda x, k=k: problem.evaluate(x, k), 300)
        assert state.environment == k
        assert (problem.evaluate(state.front.x, k)[1] <= 0).all()


@pytest.mark.parametrize("detector", [Sentinels(share=0.2), NoisySentinels()], ids=repr)
@pytest.mark.parametrize("shift", [0.5, 0.7])
def test_check_resumes_after_save_and_load(detector, shift, tmp_path):
    """Also in an environment's first check, whose only reference is the population."""
    space = dmo.Space([0] * 4, [1] * 4)
    state = dmo.start(space, "nsga2", population=20, seed=1, detector=detector)
    state, batch = run_evaluations(state, make_shifted_problem(0.5), 20).ask()
    assert set(batch.reasons) == {"detection"}
    state = state.tell(batch[:2], *make_shifted_problem(shift)(batch.x[:2]))
    dmo.save(state, tmp_path / "state.dmo")
    loaded = dmo.load(tmp_path / "state.dmo")
    final_states = [
        s.tell(s.pending, *make_shifted_problem(shift)(s.pending.x)).ask()[0]
        for s in (state, loaded)
    ]
    assert final_states[0] == final_states[1]
    assert final_states[1].environment == (shift != 0.5)


@pytest.mark.parametrize("detector", [Sentinels(), NoisySentinels()], ids=repr)
def test_failed_checks_neither_report_nor_hide_a_change(detector):
    space = dmo.Space([0] * 4, [1] * 4)
    state = dmo.start(space, "nsga2", population=20, seed=1, detector=detector)
    for _ in range(80):
        state, batch = state.ask()
        is_check = "detection" in batch.reasons
        state = (
            state.fail(batch)
            if is_check
            else state.tell(batch, *make_shifted_problem(0.5)(batch.x))
        )
    state = run_evaluations(state, make_shifted_problem(0.5), 200)
    assert state.environment == 0
    assert run_evaluations(state, make_shifted_problem(0.6), 100).environment == 1


@pytest.mark.parametrize("detector", [Sentinels(), NoisySentinels()], ids=repr)
@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_detection_threshold_is_relative_to_the_output_scale(detector, unit):
    def make_scaled_simulator(factor):
        return lambda x: (make_shifted_problem(0.5)(x)[0] * unit * factor, x[:, :1] * 0)

    simulators = [
        make_scaled_simulator(1),
        make_scaled_simulator(1 + 1e-13),
        make_scaled_simulator(1 + 1e-6),
    ]
    assert list(run_checks(detector, simulators, np.random.default_rng(0))) == [False, False, True]


def test_baseline_length_is_bounded():
    detector, rng = attrs.evolve(NoisySentinels(), false_alarms=1e-9), np.random.default_rng(0)
    state = dmo.start(CONSTRAINED_SPACE, "nsga2", population=10, seed=1, detector=detector)
    assert (
        len(get_detector_memo(run_evaluations(state, make_noisy_simulator(rng), 1000))["baseline"])
        == 24
    )
