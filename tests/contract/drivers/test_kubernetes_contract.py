"""What the driver and the simulation assume of Kubernetes. tests/e2e/kubernetes/test_contract.py asks the real one."""

import json
from contextlib import aclosing
from functools import partial

import pytest

from sloth.base.clock import monotonic, random_hex, sleep
from sloth.base.errors import TryAgain
from sloth.drivers.kubernetes.api import Api, path_of
from sloth.drivers.kubernetes.names import FLINKS_LABELS, ApplicationId, selector
from sloth.drivers.kubernetes.objects import Object, Pod
from sloth.drivers.kubernetes.watch import PodWatch
from sloth.jobs.driver import Handle
from sloth.jobs.spec.kubernetes import MAIN_CONTAINER
from tests.contract.drivers.sites import simulated_site
from tests.contract.drivers.test_driver_contract import launch, marked, objects_of
from tests.support.kubernetes.busybox_image import BUSYBOX_IMAGE

_SLOW_TO_END = "trap 'sleep 2; exit 143' TERM; sleep 600 & wait"
_LONG_EXPIRED = "1"


@pytest.fixture
def site():
    with simulated_site("kubernetes") as site:
        yield site


def pod_like_flinks(application, **labels):
    main = {"name": MAIN_CONTAINER, "image": BUSYBOX_IMAGE, "command": ["sh", "-c", _SLOW_TO_END]}
    labels = FLINKS_LABELS | {"app": application} | labels
    return {"metadata": {"labels": labels}, "spec": {"containers": [main]}}


def create(site, kind, name, fields=None, **metadata):
    fields = fields or {}
    manifest = {"apiVersion": "apps/v1" if kind == "Deployment" else "v1", "kind": kind} | fields
    manifest["metadata"] = fields.get("metadata", {}) | metadata | {"name": name}
    return site.ask(site.administrator.create, Object, f"{kind.lower()}s", site.user, manifest)


def get(site, resource, name, shape=Object):
    return site.ask(site.administrator.get, shape, resource, site.user, name)


def delete(site, resource, made):
    site.ask(site.administrator.delete, resource, site.user, made.name, made.metadata.uid)


def delete_by_force(site, pod):
    path = path_of("pods", site.user, pod.name)
    assert (
        site.ask(site.administrator.transport.send, "DELETE", path, {}, {"gracePeriodSeconds": 0}).status
        == 200
    )


def running_pod(site):
    """Its application has its name."""
    name = f"pod-{random_hex(8)}"
    create(site, "Pod", name, pod_like_flinks(name))
    site.until(lambda: get(site, "pods", name, Pod).flink.state.running, "the pod to run")
    return get(site, "pods", name, Pod)


def watching(site, watch, condition, what):
    async def look():
        watch.keep_up()
        return condition()

    return site.until(partial(site.ask, look), what)


def last_word_on(site, remove):
    watch, pod = site.driver.tunnel.watch(site.user), running_pod(site)
    watching(site, watch, lambda: watch.is_current, "the watch")
    remove(pod)
    return watching(site, watch, lambda: watch.applications[pod.name].departed.get(pod.name), "its end").pod


def test_a_pod_that_is_deleted_goes_only_once_its_kubelet_has_said_that_it_ended(site):
    def test():
        last = last_word_on(site, partial(delete, site, "pods"))

        assert last.is_off and last.is_being_deleted
        assert (last.phase, last.flink.state.terminated.exit_code) == ("Failed", 143)

    site.run(test)


def test_a_pod_that_is_deleted_by_force_goes_while_it_runs_and_only_its_nodes_lease_tells_more(site):
    def test():
        last = last_word_on(site, partial(delete_by_force, site))

        assert last.flink.state.running and last.is_being_deleted and not last.is_off
        has_ended = partial(site.ask, site.driver.tunnel.nodes.has_ended, last.name, last.node, False)
        assert not has_ended()
        site.until(has_ended, "its node to renew its lease")

    site.run(test)


def test_a_watch_from_an_expired_version_opens_and_then_ends_with_410(site):
    params = {"watch": "true", "labelSelector": selector(FLINKS_LABELS), "timeoutSeconds": "10"}

    async def answers():
        since = params | {"resourceVersion": _LONG_EXPIRED}
        return [
            each async for each in site.administrator.transport.lines(path_of("pods", site.user), since, 30)
        ]

    def test():
        opened, ended = site.ask(answers)

        event = json.loads(ended.content)
        assert (opened.status, event["type"], event["object"]["code"]) == (200, "ERROR", 410)

    site.run(test)


class _FallingBehind:
    """A transport on which each watch has expired, for as long as it `is_behind`."""

    def __init__(self, transport):
        self._transport, self.is_behind = transport, True
        self.send = transport.send

    async def lines(self, path, params, within_s):
        params = params | {"resourceVersion": _LONG_EXPIRED} if self.is_behind else params
        async with aclosing(self._transport.lines(path, params, within_s)) as answers:
            async for answer in answers:
                yield answer


def test_the_watch_survives_an_expired_version_and_takes_no_pod_that_went_meanwhile_for_ended(site):
    def test():
        missed, transport = running_pod(site), _FallingBehind(site.administrator.transport)
        watch = PodWatch(Api(transport), site.user, lambda *_: None)
        pods = watch.applications[missed.name]
        watching(site, watch, lambda: pods.live, "the first list")

        delete_by_force(site, missed)

        assert not watching(site, watch, lambda: pods.departed.get(missed.name), "another list").pod.is_off
        transport.is_behind = False
        later = running_pod(site)
        watching(
            site, watch, lambda: watch.is_current and watch.applications[later.name].live, "the next pod"
        )
        assert watch.silence is None
        site.ask(watch.close)

    site.run(test)


def test_an_object_that_comes_after_its_owner_has_gone_is_removed_even_if_the_name_is_in_use_again(site):
    def test():
        first = create(site, "ConfigMap", name := f"owner-{random_hex(8)}")
        delete(site, "configmaps", first)
        second = create(site, "ConfigMap", name)
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": first.metadata.uid}

        create(site, "Secret", name, ownerReferences=[owner])
        delete(site, "configmaps", first)

        site.until(lambda: not get(site, "secrets", name), "the Secret to go")
        assert get(site, "configmaps", name).metadata.uid == second.metadata.uid

    site.run(test)


def test_a_change_for_a_pod_that_is_gone_or_does_not_listen_is_known_not_to_have_arrived(site):
    def test():
        tunnel, pod = site.driver.tunnel, running_pod(site)
        for url, why in (
            (tunnel.url_of(pod), "connection refused"),
            (f"{tunnel.url_of(pod)}-gone", "not found"),
        ):
            with pytest.raises(TryAgain, match=why):
                site.ask(tunnel.call, "The JobManager", "POST", f"{url}/jobs", {}, {})

    site.run(test)


def test_a_launch_that_was_never_heard_of_is_tidied_without_its_id(site):
    def test():
        placement = site.placement(job_id := site.marks.new_flink_job_id())
        application_id = launch(site, placement, job_id).application_id
        assert marked(site) == [application_id]

        site.ask(site.driver.tidy, placement, None)

        site.until(lambda: not objects_of(site, application_id), "its objects to go")

    site.run(test)


def test_an_adopted_application_is_told_from_another_that_takes_its_name(site):
    def deploy(name, generation):
        pod = pod_like_flinks(name, component="jobmanager", generation=generation)
        spec = {"replicas": 1, "selector": {"matchLabels": pod["metadata"]["labels"]}, "template": pod}
        return create(site, "Deployment", name, {"spec": spec}, labels=FLINKS_LABELS | {"app": name})

    def test():
        adopted = deploy(name := f"orders-{random_hex(8)}", "first")
        id = ApplicationId(site.user, name, adopted.metadata.uid[:8])
        observe = partial(site.ask, site.driver.observe, Handle(32 * "0", None, str(id)), monotonic())
        site.ask(site.driver.ended_applications)
        pod = site.until(lambda: observe().application.jobmanager_url, "its pod").rpartition("/")[2]
        sleep(1)  # Kubernetes says in whole seconds when an object was made.

        delete(site, "deployments", adopted)
        theirs = {
            "deployments": deploy(name, "second"),
            "configmaps": create(site, "ConfigMap", name, labels=id.labels),
        }

        def has_ended():
            site.ask(site.driver.terminate, str(id))
            site.ask(site.driver.ended_applications)
            return observe().application.has_ended

        site.until(has_ended, "its end")
        assert not (left := get(site, "pods", pod, Pod)) or left.is_off
        site.ask(site.driver.tidy, site.placement("job"), str(id))
        for resource, made in theirs.items():
            assert get(site, resource, name).metadata.uid == made.metadata.uid

    site.run(test)


def test_the_room_has_each_namespace_and_what_the_nodes_offer(site):
    def test():
        room, nodes = site.ask(site.driver.room), site.ask(site.driver.nodes)

        assert (room.problems, room.nodes) == ((), ())
        assert [each.name for each in room.queues] == [each.name for each in site.spec.kubernetes.namespaces]
        assert room.figures["nodes_active"] == sum(each.state == "RUNNING" for each in nodes) > 0
        assert room.figures["memory_allocatable_bytes"] > 0

    site.run(test)
