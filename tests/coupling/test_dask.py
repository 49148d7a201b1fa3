import asyncio
import os
import signal
import threading

import pytest
from distributed import Client, LocalCluster

import asktell_dmo as dmo
from asktell_dmo.coupling import SimulatorError, run
from tests.coupling.simulators import assert_true_front, make_state, simulate_plant

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")


def test_a_cluster_may_lose_a_worker(tmp_path):
    """A worker is killed during a call; that candidate is evaluated elsewhere, and only once."""
    killed, tried = tmp_path / "killed", tmp_path / "tried"

    def simulate(candidate):
        if candidate.id == 7 and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if candidate.id == 20 and not tried.exists():
            tried.touch()
            raise OSError("busy")
        return simulate_plant(candidate) if candidate.id != 25 else 1 / 0

    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        result = run(make_state(), simulate, 40, executor=client, retries=1)
    assert killed.exists()
    assert [(f.id, f.reason) for f in result.failures] == [
        (25, "ZeroDivisionError: division by zero")
    ]
    assert (result.state.evaluations, len(result.state.pending)) == (40, 0)
    assert_true_front(result.state)


@pytest.fixture
def client(tmp_path):
    settings = {"processes": False, "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=0, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_an_adaptive_cluster_is_woken(client):
    client.cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
    assert run(make_state(), simulate_plant, 5, seconds=20, executor=client).evaluations == 5


@pytest.mark.parametrize("workers", [None, 1])
def test_a_client_that_closes_ends_the_run_and_fails_no_candidate(client, tmp_path, workers):
    client.cluster.scale(1)

    def simulate(candidate):
        threading.Event().wait(0.5 * (candidate.id > 2))
        return simulate_plant(candidate)

    def schedule_close(state):
        if state.evaluations == 3:
            threading.Timer(0.1, client.close).start()

    settings = {"checkpoint": tmp_path / "s.dmo", "progress": schedule_close, "workers": workers}
    with pytest.raises(SimulatorError, match="executor"):
        run(make_state(), simulate, 50, seconds=20, executor=client, **settings)
    saved = dmo.load(tmp_path / "s.dmo")
    assert len(saved.population) == saved.evaluations >= 3


def test_an_asynchronous_client_is_rejected():
    async def run_on_client():
        settings = {"n_workers": 0, "processes": False, "dashboard_address": None}
        async with Client(asynchronous=True, **settings) as client:
            run(make_state(), simulate_plant, 5, executor=client)

    with pytest.raises(ValueError, match="not asynchronous"):
        asyncio.run(run_on_client())
