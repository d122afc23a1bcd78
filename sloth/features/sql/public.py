"""What other features may use of this one, besides its `logic`."""

from sloth.features.sql.service.closed_paths import closed_places
from sloth.features.sql.service.names import place_for
from sloth.features.sql.service.planner import fetch_for, plan
from sloth.features.sql.service.programs import Resolved, resolve_script, resolve_version, secrets_of
from sloth.features.sql.service.turns import in_turn

__all__ = [
    "Resolved",
    "closed_places",
    "fetch_for",
    "in_turn",
    "place_for",
    "plan",
    "resolve_script",
    "resolve_version",
    "secrets_of",
]
