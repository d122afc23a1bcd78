"""SQL and JAR jobs on a real Kubernetes. An application is slow to start, so each test makes the most of one."""

from tests.support.on_kubernetes import SMALL
from tests.support.scene import IDLE_SQL


def test_first(scene, site):
    name = scene.save(sql=IDLE_SQL, resources=SMALL)
    scene.client.start(name, timeout_s=60)
    scene.client.stop(name)
    site.wait_until_nothing_is_left(scene.runs(name))
    name = scene.counting(resources=SMALL)
    scene.client.start(name, timeout_s=60)
    scene.commits_more(name)
    scene.client.restart(name)
    scene.commits_more(name)
    scene.client.stop(name)
    scene.assert_exactly_once(name)
    site.wait_until_nothing_is_left(scene.runs(name))
