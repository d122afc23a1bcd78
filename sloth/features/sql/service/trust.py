"""What a project's code is trusted with while it is planned: whether it is loaded at all, and who it is to Hadoop."""

import re
import threading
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
_FAILURE_KEPT_S = 60
_PATIENCE_S = 15
"""While a KDC is down, each check that waits holds a thread which all routes share."""

_issued: dict[tuple[str, str], tuple[float, HadoopLogin | None]] = {}
_turns: dict[tuple[str, str], threading.Lock] = {}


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
    with _turns.setdefault(key := (cluster.name, user), threading.Lock()):
        if key not in _issued or time.monotonic() > _issued[key][0]:
            login, call = (
                None,
                IssueTokens(user=user, state_dir=state_dir_for(cluster, user), options=cluster.spec.config),
            )
            with suppress(SlothError), context.kernels.lease(runtime, _PATIENCE_S) as kernel:
                login = kernel.call(call, _PATIENCE_S)
            _issued[key] = time.monotonic() + (_TOKENS_KEPT_S if login else _FAILURE_KEPT_S), login
        return _issued[key][1]
