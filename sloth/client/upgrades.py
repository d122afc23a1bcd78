"""The client's calls that say what an upgrade would do to a job's state. They change nothing."""

from __future__ import annotations

from typing import Unpack

from sloth import api
from sloth.client.connection import Connection, request_body
from sloth.client.sql import PLANNING_S, ScriptFields
from sloth.client.transport import Call


class UpgradeCalls(Connection):
    def upgrade_plan(
        self, name: str, version: int | None = None, snapshot_id: str | None = None
    ) -> api.upgrades.UpgradePlan:
        """By default for the version that a start or restart would run, and the state that the job has now.

        A plan that loses state raises nothing: read `needs_acceptance`.
        """
        params = {"version": version, "snapshot_id": snapshot_id}
        call = Call("GET", self._of_job(name, "/upgrade-plan"), params, takes_s=PLANNING_S)
        return self._transport.ask(api.upgrades.UpgradePlan, call)

    def upgrade_plan_for_sql(
        self, name: str, sql: str, **fields: Unpack[ScriptFields]
    ) -> api.upgrades.UpgradePlan:
        """For a script that has not been saved. A field that is left out is taken from the job's spec."""
        # An empty list replaces the job's, so it is sent although it is the model's default.
        emptied = {field: value for field, value in fields.items() if value in ([], (), {})}
        body = emptied | request_body(api.sql.Script, sql=sql, **fields)
        path = self._of_job(name, "/upgrade-plan")
        call = Call("POST", path, json=body, takes_s=PLANNING_S, reads_only=True)
        return self._transport.ask(api.upgrades.UpgradePlan, call)
