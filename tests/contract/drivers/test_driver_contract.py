"""What `Driver` promises, asked of every driver: on the real cluster, and on the one that the simulation uses.

The real Kubernetes is in a network of its own, so tests/e2e/kubernetes/test_contract.py runs these there.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial

import pytest

from sloth.base.clock import monotonic, now
from sloth.base.enums import ClusterKind
from sloth.base.errors import SlothError, TryAgain
from sloth.base.http import Http
from sloth.base.ids import Marks, new_id
from sloth.drivers.kubernetes.names import ApplicationId, selector
from sloth.drivers.kubernetes.objects import Object
from sloth.drivers.registry import connect_clusters
from sloth.flink.job_status import FlinkState
from sloth.jobs.driver import Handle
from sloth.jobs.logic.observation import Exit, Phase
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.options import fixed_options
from sloth.kernel_client.messages import Prepare, SqlProgram, Submit
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.drivers.sites import real_site, silent_cluster, simulated_site

ENDLESS = """CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole');
INSERT INTO nowhere SELECT n FROM numbers"""
FIXTURES = {ClusterKind.SESSION: "flink", ClusterKind.YARN: "yarn"}
MARKS = {ClusterKind.SESSION: pytest.mark.services, ClusterKind.YARN: pytest.mark.yarn}


@pytest.fixture(
    params=[
        *(pytest.param((kind, True), id=f"real {kind}", marks=mark) for kind, mark in MARKS.items()),
        *(pytest.param((kind, False), id=f"simulated {kind}") for kind in ClusterKind),
    ]
)
def site(request, tmp_path):
    kind, real = request.param
    if real:
        body = {"state_dir": str(tmp_path)} | request.getfixturevalue(FIXTURES[kind]).cluster_spec
    with real_site(ClusterSpec(**body), tmp_path) if real else simulated_site(kind) as site:
        yield site


def launch(site, placement, job_id):
    target = site.ask(site.driver.target, placement, Resources(taskmanager_memory="1g"), DEFAULT_FLINK)
    run_id, by = placement.paths.run_id, now() + timedelta(seconds=300)
    plan = Prepare(
        run_id=run_id,
        flink_job_id=job_id,
        name="contract/endless",
        program=SqlProgram(script=ENDLESS),
        parallelism=1,
        config=site.spec.config,
        fixed_config=fixed_options(site.spec, placement.paths),
        target=target,
    )
    site.kernel.call(plan)
    assert not marked(site), "Planning starts nothing."
    submission = Submit(run_id=run_id, restore=None, not_after=by, start_by=by)
    return site.driver.launch(site.kernel, site.portal, placement, submission)


def marked(site):
    return [each.id for each in site.ask(site.driver.list_live) if each.marked]


def observed(site, handle, condition, what):
    return site.until(
        lambda: condition(seen := site.ask(site.driver.observe, handle, monotonic())) and seen, what
    )


def waits_at_its_gate(site, handle):
    seen = observed(site, handle, lambda seen: seen.flink_url, "its JobManager")
    assert (seen.application.phase, seen.job, seen.processes_gone) == (Phase.UP, None, False)
    by_tag = site.ask(site.driver.application, Handle(tag=handle.tag, user=handle.user), monotonic())
    assert by_tag.id == handle.application_id


def runs(site, handle):
    driver = site.driver
    seen = observed(site, handle, lambda seen: seen.job and seen.job.is_up, "the job to run")
    assert (seen.manager_silence, seen.flink_silence, seen.processes_gone) == (None, None, False)
    assert (
        site.ask(driver.probe, replace(handle, flink_url=seen.flink_url), monotonic()).job.id
        == handle.flink_job_id
    )
    assert site.ask(driver.jobmanager, handle).url == seen.flink_url
    assert marked(site) == [handle.application_id or handle.flink_job_id]
    if handle.application_id:
        assert not site.ask(driver.moved_applications, {handle.application_id: seen.flink_url}, 0)
        elsewhere = {handle.application_id: "http://127.0.0.1:1"}
        assert handle.application_id not in site.ask(driver.ended_applications)
        moved = site.until(lambda: site.ask(driver.moved_applications, elsewhere, 0), "a new list")
        assert list(moved) == [handle.application_id]


def takes_a_savepoint(site, handle, placement):
    """By whatever way the driver reaches a JobManager."""
    jobmanager, trigger_id = site.ask(site.driver.jobmanager, handle), new_id(now())
    site.ask(jobmanager.savepoint, handle.flink_job_id, trigger_id, placement.paths.outside_savepoints)
    result = partial(site.ask, jobmanager.savepoint_result, handle.flink_job_id, trigger_id)
    assert "/savepoints/flink/savepoint-" in site.until(lambda: result().location, "the savepoint")


def objects_of(site, application_id):
    """All that Kubernetes has of it. The other kinds keep nothing that `tidy` could remove."""
    if not site.administrator:
        return []
    id = ApplicationId.parse(application_id)
    find = partial(site.administrator.find, labelSelector=selector(id.labels))
    resources = "configmaps", "secrets", "deployments", "pods"
    return [each for resource in resources for each in site.ask(find, Object, resource, id.namespace)]


def is_proven_dead(site, handle):
    if handle.application_id:
        site.until(lambda: handle.application_id in site.ask(site.driver.ended_applications), "its end")
        seen = observed(site, handle, lambda seen: seen.processes_gone, "its processes to go")
        assert (seen.application.phase, seen.application.exit, seen.job) == (Phase.ENDED, Exit.KILLED, None)
        assert not seen.application.doubt
    else:
        observed(site, handle, lambda seen: seen.job.state is FlinkState.CANCELED, "its end")
    assert not marked(site)


def test_a_run_is_absent_then_launched_observed_listed_terminated_and_tidied(site):
    def life():
        placement = site.placement(job_id := site.marks.new_flink_job_id())
        tag = site.marks.application_tag(placement.paths.run_id) if site.spec.traits.dedicated else None
        seen = site.ask(site.driver.observe, Handle(job_id, tag=tag, user=site.user), monotonic())
        assert (seen.application, seen.job, seen.manager_silence, seen.flink_silence) == (None,) * 4

        launched = launch(site, placement, job_id)
        handle = Handle(job_id, launched.flink_url, launched.application_id, tag, site.user)
        try:
            assert bool(handle.application_id) == site.spec.traits.dedicated
            if handle.application_id:
                waits_at_its_gate(site, handle)
                for _ in range(2):
                    site.driver.open_gate(site.kernel, site.portal, placement, handle.application_id, None)
            runs(site, handle)
            if site.driver.tunnel:
                takes_a_savepoint(site, handle, placement)
        finally:
            with suppress(SlothError):
                site.ask(site.driver.terminate, handle.application_id or job_id)
        is_proven_dead(site, handle)
        if handle.application_id:
            for _ in range(2):
                site.ask(site.driver.tidy, placement, handle.application_id)
            site.until(lambda: not objects_of(site, handle.application_id), "its objects to go")

    site.run(life)


@pytest.mark.parametrize("kind", ClusterKind)
def test_a_cluster_that_does_not_answer_is_silent_and_never_empty(kind, tmp_path):
    async def ask(spec, url):
        driver = connect_clusters(http := Http(30), Marks("contract")).get("silent", spec)
        handle = {
            ClusterKind.SESSION: Handle(32 * "0", url),
            ClusterKind.YARN: Handle(32 * "0", url, "application_1_0001"),
            ClusterKind.KUBERNETES: Handle(32 * "0", "kubernetes://silent/flink/orders-1", "flink/orders"),
        }[kind]
        try:
            with pytest.raises(TryAgain):
                await driver.list_live()
            return await driver.observe(handle, monotonic()), await driver.probe(handle, monotonic())
        finally:
            await http.close()

    with silent_cluster(kind, tmp_path) as (spec, url):
        seen, probed = asyncio.run(ask(spec, url))

    assert seen.flink_silence and probed.flink_silence and not seen.processes_gone
    assert bool(seen.manager_silence) == spec.traits.dedicated
