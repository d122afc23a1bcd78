"""What `Driver` promises, asked of every driver: on the real cluster, and on the one that the simulation uses."""

import asyncio
import socket
from contextlib import suppress
from datetime import timedelta

import pytest

from sloth.base.clock import monotonic, now
from sloth.base.enums import ClusterKind
from sloth.base.errors import SlothError, TryAgain
from sloth.base.http import Http
from sloth.base.ids import Marks, RunPaths, new_id
from sloth.drivers.registry import connect_clusters
from sloth.flink.job_status import FlinkState
from sloth.jobs.driver import Handle, Placement
from sloth.jobs.logic.observation import Exit, Phase
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.job import Resources
from sloth.jobs.spec.options import fixed_options
from sloth.kernel_client.messages import Prepare, SqlProgram, Submit
from sloth.toolchain import DEFAULT_FLINK
from tests.contract.drivers.sites import real_site, simulated_site

ENDLESS = """CREATE TABLE numbers (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole');
INSERT INTO nowhere SELECT n FROM numbers"""
FIXTURES = {ClusterKind.SESSION: "flink", ClusterKind.YARN: "yarn"}
MARKS = {ClusterKind.SESSION: pytest.mark.services, ClusterKind.YARN: pytest.mark.yarn}


@pytest.fixture(
    params=[
        *(pytest.param((kind, True), id=f"real {kind}", marks=MARKS[kind]) for kind in ClusterKind),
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
    by_tag = site.ask(site.driver.application, Handle(tag=handle.tag), monotonic())
    assert by_tag.id == handle.application_id


def runs(site, handle):
    driver = site.driver
    seen = observed(site, handle, lambda seen: seen.job and seen.job.is_up, "the job to run")
    assert (seen.manager_silence, seen.flink_silence, seen.processes_gone) == (None, None, False)
    assert site.ask(driver.probe, handle, monotonic()).job.id == handle.flink_job_id
    assert site.ask(driver.jobmanager, handle).url == seen.flink_url
    assert marked(site) == [handle.application_id or handle.flink_job_id]
    if handle.application_id:
        assert not site.ask(driver.moved_applications, {handle.application_id: seen.flink_url}, 0)
        elsewhere = {handle.application_id: "http://127.0.0.1:1"}
        moved = site.until(lambda: site.ask(driver.moved_applications, elsewhere, 0), "a new list")
        assert list(moved) == [handle.application_id]
        assert handle.application_id not in site.ask(driver.ended_applications)


def is_proven_dead(site, handle):
    if handle.application_id:
        seen = observed(site, handle, lambda seen: seen.processes_gone, "its processes to go")
        assert (seen.application.phase, seen.application.exit, seen.job) == (Phase.ENDED, Exit.KILLED, None)
        site.until(lambda: handle.application_id in site.ask(site.driver.ended_applications), "its end")
    else:
        observed(site, handle, lambda seen: seen.job.state is FlinkState.CANCELED, "its end")
    assert not marked(site)


def test_a_run_is_absent_then_launched_observed_listed_and_terminated(site):
    def life():
        run_id, job_id = new_id(now()), site.marks.new_flink_job_id()
        placement = Placement(RunPaths(site.spec.state_dir, job_id, run_id), user=None)
        tag = site.marks.application_tag(run_id) if site.spec.traits.dedicated else None
        seen = site.ask(site.driver.observe, Handle(job_id, tag=tag), monotonic())
        assert (seen.application, seen.job, seen.manager_silence, seen.flink_silence) == (None,) * 4

        launched = launch(site, placement, job_id)
        handle = Handle(job_id, launched.flink_url, launched.application_id, tag)
        try:
            assert bool(handle.application_id) == site.spec.traits.dedicated
            if handle.application_id:
                waits_at_its_gate(site, handle)
                for _ in range(2):
                    site.driver.open_gate(site.kernel, site.portal, placement, handle.application_id, None)
            runs(site, handle)
        finally:
            with suppress(SlothError):
                site.ask(site.driver.terminate, handle.application_id or job_id)
        is_proven_dead(site, handle)

    site.run(life)


@pytest.mark.parametrize("kind", ClusterKind)
def test_a_cluster_that_does_not_answer_is_silent_and_never_empty(kind):
    async def ask(url):
        addresses = {"resource_managers": [url]} if kind is ClusterKind.YARN else {"url": url}
        spec = ClusterSpec(kind=kind, hadoop={"conf_dir": "/nowhere"}, **addresses)
        driver = connect_clusters(http := Http(30), Marks("contract")).get("silent", spec)
        handle = Handle(32 * "0", url, "application_1_0001" if spec.traits.dedicated else None)
        try:
            with pytest.raises(TryAgain):
                await driver.list_live()
            return spec, await driver.observe(handle, monotonic()), await driver.probe(handle, monotonic())
        finally:
            await http.close()

    with socket.socket() as bound:  # It does not listen, so its port refuses and nobody else can take it.
        bound.bind(("127.0.0.1", 0))
        spec, seen, probed = asyncio.run(ask(f"http://127.0.0.1:{bound.getsockname()[1]}"))

    assert seen.flink_silence and probed.flink_silence and not seen.processes_gone
    assert bool(seen.manager_silence) == spec.traits.dedicated
