"""Has a warm cluster run, stop and restore a throwaway job, so that a real one finds the classes compiled."""

import threading
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from sloth.base.errors import Code, Refused
from sloth.flink.causes import root_cause
from sloth.flink.sql.reach import Reach
from sloth.jobs.spec.shape import plans_anywhere
from sloth.kernel.description import Description, describe, restore_options
from sloth.kernel.jars import bundle
from sloth.kernel.jvm import configuration
from sloth.kernel.planner import Plan
from sloth.kernel.session import QUICK
from sloth.kernel.storage import Storage
from sloth.kernel.warm_endpoint import WarmEndpoint
from sloth.kernel_client.messages import Prepare, RestoreFrom, SessionTarget, SqlProgram
from sloth.kernel_client.warm_messages import WarmedUp, WarmUp

_SCRIPT = """
CREATE TABLE s (k INT, v STRING, t AS LOCALTIMESTAMP, WATERMARK FOR t AS t) WITH (
  'connector' = 'datagen', 'rows-per-second' = '200', 'fields.k.min' = '0', 'fields.k.max' = '50',
  'fields.v.length' = '1');
CREATE TABLE o (v STRING, n BIGINT) WITH ('connector' = 'blackhole');
INSERT INTO o SELECT UPPER(a.v), MAX(b.n) FROM s a JOIN (
  SELECT k, COUNT(*) AS n FROM TABLE(HOP(TABLE s, DESCRIPTOR(t), INTERVAL '1' SECOND, INTERVAL '2' SECOND))
  GROUP BY k, window_start, window_end
) b ON a.k = b.k GROUP BY a.v
"""
_BACKEND = ("state.backend", "state.backend.type")
_ROUNDS = 3
_POLL_S = 0.1

# Calcite's classes initialise each other in circles, which can deadlock two threads.
_planning = threading.Lock()


def warm_up(call: WarmUp, scratch: str, storage: Storage) -> WarmedUp:
    like = describe(call.like)
    sent_as_plan = call.like.program.kind == "sql" and plans_anywhere(step.text for step in like.steps)
    ways = [call.for_any_job or not sent_as_plan] * (_ROUNDS - 1) + [False] * (_ROUNDS - 1)
    with WarmEndpoint(call.door, call.until, for_a_run=False) as warm:
        trial, restore = _Trial(warm, call, like, scratch), None
        warm.greet()
        for as_jar in ways:
            restore = trial.run(restore, as_jar)
            storage.make_restorable(restore.path)
        trial.await_free_slots()
        return WarmedUp(time_zone=warm.time_zone)


class _Trial:
    def __init__(self, warm: WarmEndpoint, call: WarmUp, like: Description, scratch: str) -> None:
        self._warm_cluster, self._call, self._scratch = warm, call, scratch
        self._config = {key: like.options[key] for key in _BACKEND if key in like.options}

    def run(self, restore: RestoreFrom | None, as_jar: bool) -> RestoreFrom:
        job_id = uuid.uuid4().hex
        self._submit(job_id, restore, as_jar)
        self._await("its TaskManagers", lambda: self._is_up(job_id))
        path, body = f"/jobs/{job_id}", {"targetDirectory": self._call.folder}
        trigger = self._warm_cluster.ask("POST", f"{path}/stop", "request-id", QUICK, json=body)["request-id"]
        taken = self._await(
            "a savepoint", lambda: self._get(f"{path}/savepoints/{trigger}", "status", "operation")
        )
        if "location" not in taken:
            raise _failed(root_cause(taken["failure-cause"]["stack-trace"]))
        return RestoreFrom(path=taken["location"])

    def await_free_slots(self) -> None:
        self._await("free slots", lambda: self._get("/overview", "slots-available") >= self._call.slots)

    def _submit(self, job_id: str, restore: RestoreFrom | None, as_jar: bool) -> None:
        fixed = {"execution.checkpointing.dir": self._call.folder, "restart-strategy.type": "none"}
        job = Prepare(
            run_id=job_id,
            flink_job_id=job_id,
            name="Sloth's warm-up",
            program=SqlProgram(script=_SCRIPT),
            parallelism=self._call.slots,
            config=self._config
            | {"execution.checkpointing.interval": "1 min", "execution.runtime-mode": "streaming"},
            fixed_config=fixed | (restore_options(restore) if as_jar else {}),
            target=SessionTarget(url=""),
        )
        if as_jar:
            with bundle(job, describe(job), self._scratch) as jar:
                self._warm_cluster.submit_jar(jar, job_id)
        else:
            # The script is Sloth's own, and so needs no planning Kernel.
            with (
                _planning,
                closing(Plan(describe(job), [], configuration({}), Reach(), will_run=True)) as plan,
            ):
                serialized = plan.serialize(restore)
            self._warm_cluster.submit_plan(serialized, plan.is_job_graph, [])

    def _is_up(self, job_id: str) -> bool:
        job = next((job for job in self._get("/jobs/overview", "jobs") if job["jid"] == job_id), None)
        if job and job["state"] in ("FAILED", "CANCELED"):
            result = self._get(f"/jobs/{job_id}/execution-result", "status", "job-execution-result") or {}
            raise _failed(root_cause(result.get("failure-cause", {}).get("stack-trace", "It was ended.")))
        return bool(job and 0 < job["tasks"]["total"] == job["tasks"]["running"])

    def _get(self, path: str, field: str, wanted: str | None = None) -> Any:
        return self._warm_cluster.ask("GET", path, field, QUICK).get(wanted or field)

    def _await(self, what: str, condition: Callable[[], Any]) -> Any:
        while not (value := condition()):
            if datetime.now(UTC) > self._call.until:
                detail = f"The warm cluster waited too long for {what}. See whether its queue has room."
                raise Refused(Code.DEADLINE_EXCEEDED, detail)
            time.sleep(_POLL_S)
        return value


def _failed(cause: str) -> Refused:
    return Refused(Code.JOB_FAILED, f"The job that warms a cluster up failed: {cause}")
