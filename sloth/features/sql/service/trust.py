"""What a project's code is trusted with while it is planned: whether it is loaded at all, and who it is to Hadoop."""

import re
import time
from collections.abc import Collection
from contextlib import suppress

from sloth.base.errors import Code, Refused, SlothError
from sloth.base.settings import Settings
from sloth.confinement.probe import missing_protections
from sloth.jobs.store.platform_tables import ClusterRow
from sloth.jobs.store.runs import state_dir_for
from sloth.kernel_client.messages import HadoopLogin, IssueTokens, Runtime
from sloth.web.context import Context

_TOKENS_KEPT_S = 600
_KERNEL_WAIT_S = 30

_issued: dict[tuple[str, str], tuple[float, HadoopLogin]] = {}


def require_confinement(settings: Settings, libraries: Collection[str]) -> None:
    if libraries and not settings.allow_unconfined_code and (missing := missing_protections()):
        raise Refused(
            Code.CANNOT_CONFINE,
            f"This Server's host cannot confine the {' or '.join(missing)} of uploaded code, so {min(libraries)} was "
            "not loaded. `sloth doctor` says what the host lacks. If every developer may read Sloth's keys, an "
            "administrator can set allow_unconfined_code.",
        )


def hadoop_login(
    context: Context, runtime: Runtime, cluster: ClusterRow, user: str | None, script: str
) -> HadoopLogin | None:
    """Under Kerberos only a project's own user gets tokens. Without any, its JobManager opens its catalogs."""
    if not (hadoop := cluster.spec.hadoop):
        return None
    if not hadoop.kerberos:
        return HadoopLogin(user=user or hadoop.own_user)
    if user in (None, hadoop.own_user) or not re.search("catalog", script, re.IGNORECASE):
        return None
    assert user
    until, login = _issued.get(key := (cluster.name, user), (0.0, None))
    if time.monotonic() > until:
        login = None
        with suppress(SlothError), context.kernels.lease(runtime, _KERNEL_WAIT_S) as kernel:
            state_dir = state_dir_for(cluster, user)
            login = kernel.call(IssueTokens(user=user, state_dir=state_dir, options=cluster.spec.config))
            _issued[key] = time.monotonic() + _TOKENS_KEPT_S, login
    return login
