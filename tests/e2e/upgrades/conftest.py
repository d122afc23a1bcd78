"""One Sloth with a session cluster of each Flink. The trials of the selected tests run side by side."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from tests.e2e.upgrades.broker import Broker
from tests.e2e.upgrades.events import SECOND_HALF, WHOLE
from tests.e2e.upgrades.references import References
from tests.e2e.upgrades.trials import run_trial
from tests.support.edits import Expectation
from tests.support.scene import Scene
from tests.support.stack import Stack

_CLUSTERS = _NEW, _OLD = "flink-2-2", "flink-1-20"
# A trial mostly waits: Flink's Kafka source commits its offsets only when a poll of 10 s has ended.
_AT_ONCE = 12


@pytest.fixture(scope="session")
def two_flinks(zookeeper, redis, toolchain, flink, flink_1_20):
    with Stack(zookeeper, redis, upgrade_probation_s=0.2, poll_interval_s=1) as stack:
        home, java = toolchain.flink_home(flink_1_20.version), toolchain.java_home()
        stack.client().save_flink_version(flink_1_20.version, home=str(home), java_home=str(java))
        stack.register(_NEW, flink)
        stack.register(_OLD, flink_1_20)
        stack.wait_for_kernel()
        yield stack


@pytest.fixture(scope="session")
def broker(kafka):
    return Broker(kafka.address)


@pytest.fixture(params=_CLUSTERS)
def cluster(request):
    return request.param


@pytest.fixture(scope="module")
def scene(two_flinks, tmp_path_factory):
    with Scene(two_flinks, tmp_path_factory.mktemp("sinks")) as own:
        yield own


@pytest.fixture(scope="module")
def pool(scene):
    """It ends before the scene does."""
    threads = ThreadPoolExecutor(_AT_ONCE)
    yield threads
    threads.shutdown(cancel_futures=True)


@dataclass
class Experiment:
    whole: References
    second_half: References
    trials: dict


@pytest.fixture(scope="module")
def experiment(request, pool, scene, broker):
    selected = [item.callspec.params for item in request.session.items if "trial" in item.fixturenames]
    cases = {(each["cluster"], each["pair"].name): each["pair"] for each in selected}
    compared = [pair for pair in cases.values() if pair.untouched]
    halved = [pair for pair in cases.values() if pair.expectation in (Expectation.KEPT, Expectation.CHANGED)]
    return Experiment(
        References(pool, scene, broker, _OLD, [pair.new for pair in compared], WHOLE),
        References(pool, scene, broker, _OLD, [pair.new for pair in halved], SECOND_HALF),
        {case: pool.submit(run_trial, scene, broker, case[0], pair) for case, pair in cases.items()},
    )


@pytest.fixture
def trial(experiment, cluster, pair):
    return experiment.trials[cluster, pair.name].result()
