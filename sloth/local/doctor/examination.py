"""The order of the probes: the stores first, then what only they can name."""

import logging
from functools import partial

from sloth.base.errors import Refused
from sloth.base.hostname import own_names
from sloth.base.locations import Location
from sloth.base.settings import Settings, load_settings
from sloth.base.vault import Vault
from sloth.jobs.spec.state_dirs import state_dir_warning
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.local.doctor.clusters import CLUSTER, NO_CLUSTER, judge_record, probe_cluster
from sloth.local.doctor.confinement import CONFINEMENT, CONFINEMENT_REMEDY, probe_confinement
from sloth.local.doctor.embedded import as_the_roles_see
from sloth.local.doctor.findings import Check, Finding, Report, Status
from sloth.local.doctor.masking import masked
from sloth.local.doctor.probes import DEADLINE_S, Probe
from sloth.local.doctor.processes import ROLES, judge_processes
from sloth.local.doctor.programs import (
    FLINK,
    FLINK_REMEDY,
    JAVA,
    JAVA_REMEDY,
    NO_FLINK,
    probe_flink,
    probe_java,
)
from sloth.local.doctor.redis import REDIS, REDIS_REMEDY, probe_redis
from sloth.local.doctor.sql import SQL, SQL_REMEDY, Catalogue, probe_sql
from sloth.local.doctor.storage import probe_job_keys, probe_s3, probe_storage
from sloth.local.doctor.zookeeper import ZOOKEEPER, ZOOKEEPER_REMEDY, Member, probe_members, probe_tree

_SETTINGS = Check(name="settings")
_HOME = Check(name="home")
_FILES = Check(name="files")
_FILES_REMEDY = "Let Sloth's user write there, or correct files_url and install its fsspec package."
_THE_DATABASE = "the database"


def examine() -> Report:
    # Libraries would log to standard error what the findings say, and unmasked.
    logging.getLogger().addHandler(logging.NullHandler())
    try:
        settings = load_settings()
    except Refused as refusal:
        return Report(
            findings=[_SETTINGS.broken(refusal.detail, "Correct it; docs/reference/settings.md lists them.")]
        )
    try:
        settings = as_the_roles_see(settings)
    except Refused as refusal:
        return Report(findings=[_HOME.broken(refusal.detail, "Run `sloth up`, or set SLOTH_CONFIG.")])
    except OSError as error:
        detail = f"Cannot use {error.filename}: {error.strerror}."
        return Report(findings=[_HOME.broken(detail, "Run this as Sloth's user, or correct SLOTH_HOME.")])
    return Report(findings=[_without_passwords(finding, settings) for finding in _findings(settings)])


def _without_passwords(finding: Finding, settings: Settings) -> Finding:
    """Only failures quote a driver. Masking Sloth's own words would give away a password that is one of them."""
    if finding.status is not Status.BROKEN or finding.check not in (SQL.name, REDIS.name, _FILES.name):
        return finding
    return finding.model_copy(update={"detail": masked(finding.detail, settings)})


def _findings(settings: Settings) -> list[Finding]:
    sql = Probe(SQL, SQL_REMEDY, partial(probe_sql, settings))
    zookeeper = Probe(ZOOKEEPER, ZOOKEEPER_REMEDY, partial(probe_members, settings))
    others: list[Probe[None]] = [
        Probe(REDIS, REDIS_REMEDY, partial(probe_redis, settings)),
        Probe(_FILES, _FILES_REMEDY, partial(probe_storage, _FILES, settings.files)),
        Probe(JAVA, JAVA_REMEDY, partial(probe_java, settings)),
        Probe(CONFINEMENT, CONFINEMENT_REMEDY, partial(probe_confinement, settings)),
    ]
    of_sql, catalogue = sql.outcome()
    others += _catalogue_probes(settings, catalogue) if catalogue else []
    of_members, members = zookeeper.outcome()
    of_tree, of_roles = _tree_and_roles(settings, members, catalogue)
    of_others = [finding for probe in others for finding in probe.outcome()[0]]
    return [*of_sql, *of_members, *of_tree, *of_others, *_what_is_absent(catalogue), *of_roles]


def _tree_and_roles(
    settings: Settings, members: list[Member] | None, catalogue: Catalogue | None
) -> tuple[list[Finding], list[Finding]]:
    of_tree: list[Finding] = []
    if members:
        work = partial(probe_tree, settings, members, catalogue.marks.installation if catalogue else None)
        of_tree, processes = Probe(Check(name="zookeeper_writable"), ZOOKEEPER_REMEDY, work).outcome()
        if processes is not None:
            return of_tree, judge_processes(processes)
    return of_tree, [role.unchecked("ZooKeeper" if catalogue else _THE_DATABASE) for role in ROLES]


def _catalogue_probes(settings: Settings, catalogue: Catalogue) -> list[Probe[None]]:
    probes: list[Probe[None]] = []
    for version in catalogue.flink_versions:
        check = Check(name=FLINK.name, subject=version.version)
        probes.append(Probe(check, FLINK_REMEDY, partial(probe_flink, check, settings, version)))
    for row in catalogue.clusters:
        probes += _cluster_probes(settings, catalogue, row)
    return probes


def _cluster_probes(settings: Settings, catalogue: Catalogue, row: ClusterRow) -> list[Probe[None]]:
    probes = [
        Probe(
            Check(name=CLUSTER.name, subject=row.name),
            f"Start the cluster, or correct its address with `sloth cluster put {row.name}`.",
            partial(probe_cluster, settings, catalogue, row),
            DEADLINE_S + settings.cluster_timeout_s,
        ),
        Probe[None](
            Check(name="cluster_hadoop", subject=row.name),
            "Let Sloth's user read Hadoop's configuration and the keytab.",
            lambda: (judge_record(catalogue, row), None),
        ),
    ]
    # Any other store, and S3 without a key, is reached through Flink's file systems, which only a Kernel has.
    if (state_dir := row.spec.state_dir or "").startswith("file:"):
        check = Check(name="cluster_state_dir", subject=row.name)
        remedy = f"Mount {state_dir} on every Server and every node of the cluster, writable for both."
        if warning := state_dir_warning(row.spec, settings.state_in_home, own_names()):
            probes.append(Probe(check, remedy, lambda: ([check.warning(warning, remedy)], None)))
        else:
            probes.append(Probe(check, remedy, partial(probe_storage, check, state_dir)))
    elif (s3 := row.spec.s3) and Location.of(state_dir).is_s3:
        remedy = f"Correct that in S3, or the cluster's settings with `sloth cluster put {row.name}`."
        for name, keys, probe in (
            ("cluster_state_dir", s3.key, probe_s3),
            ("cluster_job_keys", s3.job_keys, probe_job_keys),
        ):
            if keys:
                check = Check(name=name, subject=row.name)
                probes.append(Probe(check, remedy, partial(probe, check, s3, state_dir, Vault(settings))))
    return probes


def _what_is_absent(catalogue: Catalogue | None) -> list[Finding]:
    if catalogue is None:
        return [FLINK.unchecked(_THE_DATABASE), CLUSTER.unchecked(_THE_DATABASE)]
    return [*([] if catalogue.flink_versions else [NO_FLINK]), *([] if catalogue.clusters else [NO_CLUSTER])]
