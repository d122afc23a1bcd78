"""Tries a cluster's keys on its S3 before the cluster is stored."""

from sloth.base.clock import monotonic
from sloth.base.errors import TryAgain
from sloth.base.locations import Location
from sloth.jobs.s3_probe import S3Probe, folder_of
from sloth.jobs.spec.cluster import ClusterSpec
from sloth.jobs.spec.s3 import S3Key
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.server.clusters.passwords import with_sealed_passwords
from sloth.web.context import Context

_PATIENCE_S = 10


def check_s3(context: Context, name: str, spec: ClusterSpec) -> str | None:
    """Refuses what S3 calls wrong. If S3 does not answer, it may only be down, and this gives a warning instead."""
    if not (spec.s3 and Location.of(spec.state_dir or "").is_s3):
        return None
    vault = context.stores.vault
    with context.stores.database.read() as session:
        row = session.get(ClusterRow, name)
        stored = row.spec if row and not row.deleted_at else None
        spec = with_sealed_passwords(session, vault, spec, stored)
    assert spec.s3
    is_same_place = stored and stored.s3 and stored.s3.options(None, str) == spec.s3.options(None, str)
    tried, until = _uses(stored) if stored and is_same_place else [], monotonic() + _PATIENCE_S
    try:
        for key, folder in _uses(spec):
            if (key, folder) not in tried and monotonic() < until:
                S3Probe(spec.s3, key, vault.open).list_folder(folder)
    except TryAgain as trouble:
        return trouble.detail
    return None


def _uses(spec: ClusterSpec) -> list[tuple[S3Key, str]]:
    """Each key with the folder that it must reach."""
    assert spec.s3 and spec.state_dir
    own = [(spec.s3.key, spec.state_dir)] if spec.s3.key else []
    return [*own, *((key, folder_of(key, spec.state_dir)) for key in spec.s3.job_keys)]
