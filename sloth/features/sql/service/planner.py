"""Plans scripts that are not being started, in Kernels that no start uses."""

from collections.abc import Mapping

from sloth.connectors.table import ConnectorPin
from sloth.features.connectors.public import connector_jars
from sloth.features.sql.service.programs import Resolved
from sloth.features.sql.service.turns import apart
from sloth.kernel_client.messages import Artifact, Call, Reply
from sloth.kernel_client.planners import Purpose
from sloth.web.context import Context

PLANNING_S = 30


async def fetch_for(context: Context, script: Resolved, pins: Mapping[str, ConnectorPin]) -> list[Artifact]:
    """The script's libraries and the jars of `pins`, once those are at hand."""

    def fetch() -> list[Artifact]:
        return connector_jars(context, pins, script.runtime, script.libraries, script.project, Purpose.CHECK)

    wanted = repr((script.project, script.runtime, sorted(pins.items())))
    return script.libraries + (await apart(wanted, fetch) if pins else [])


def plan(context: Context, script: Resolved, call: Call[Reply]) -> Reply:
    return context.planners.call(script.project, Purpose.CHECK, script.runtime, call, PLANNING_S)
