"""Keeps an application that is to be ended until a Worker has read its logs once more.

With log aggregation, a NodeManager gives up an application's files as it ends, and the cause of a failure is in their
last lines. The Admin follows a pod's log as the pod is deleted, so there only a run that has failed is kept.
"""

import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import select

from sloth.base.clock import now
from sloth.base.enums import Role
from sloth.base.errors import TryAgain
from sloth.features.logs.tasks.rounds import LOGS
from sloth.jobs.leader import Leader
from sloth.jobs.logic.runs import Intent, seconds_since
from sloth.jobs.processes import live_processes
from sloth.jobs.store.job_tables import ApplicationRow
from sloth.jobs.store.run_tables import LogRunRow
from sloth.jobs.task_queue import ROUND, send

PATIENCE_S = 8
"""A Worker or a node that hangs keeps an application no longer than this."""
_CALL_AGAIN_S = 1
"""A Worker ignores a call for a run that it is already visiting."""
_UNPLANNED = (Intent.RUN, Intent.GIVE_UP)


class LastLines:
    """Of one cluster."""

    def __init__(self, leader: Leader) -> None:
        self._leader = leader
        self._called_at: dict[str, float] = {}

    def awaited(self, terminating: Sequence[ApplicationRow]) -> set[str]:
        """The runs whose applications must stay for now. It asks the Workers to read them at once."""
        recent = [
            row.run.id
            for row in terminating
            if row.run
            # Whoever forces a stop wants it now.
            and row.run.intent is not Intent.KILL
            and not (row.run.intent not in _UNPLANNED and row.run.cluster_row.spec.traits.pods)
            and row.cluster not in self._leader.settings.log_shipped_clusters
            and seconds_since(row.terminating_since, now()) < PATIENCE_S
        ]
        unread = self._unread(recent) if recent else []
        moment = time.monotonic()
        called_at = {
            run: at for run in unread if moment - (at := self._called_at.get(run, 0)) < _CALL_AGAIN_S
        }
        if (due := [run for run in unread if run not in called_at]) and self._call(due):
            called_at |= dict.fromkeys(due, moment)
        self._called_at = called_at
        return set(called_at)

    def _unread(self, run_ids: list[str]) -> list[str]:
        unread = select(LogRunRow.run_id).filter_by(seen_dead_at=None, files_read=False)
        with self._leader.database.read() as session:
            return list(session.scalars(unread.where(LogRunRow.run_id.in_(run_ids))))

    def _call(self, run_ids: list[str]) -> bool:
        """Whether a Worker may answer."""
        with suppress(TryAgain):
            if any(process.role is Role.WORKER for process in live_processes(self._leader.stores.zookeeper)):
                subjects = [f"run:{run_id}" for run_id in run_ids]
                send(self._leader.queue, ROUND, LOGS.name, subjects, stale_after_s=PATIENCE_S)
                return True
        return False
