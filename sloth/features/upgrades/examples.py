"""Examples of an upgrade plan, for the OpenAPI document."""

from typing import Any

EXAMPLES: dict[str, Any] = {
    "UpgradePlan": {
        "verdict": "loses_state",
        "summary": "The state of 1 operator would be lost. To go on without it, pass allow_dropped_state.",
        "version": 4,
        "from_version": 3,
        "needs_acceptance": True,
        "operators": [
            {
                "name": "Source orders",
                "line": 1,
                "state": "kept",
                "why": "It goes on reading where it was.",
                "uncertain": False,
            },
            {
                "name": "Aggregate MAX(qty) by item",
                "line": 12,
                "state": "changed",
                "why": "Its functions: SUM(qty) before, and MAX(qty) now.",
                "uncertain": False,
            },
        ],
        "notes": [],
        "warnings": [],
    }
}
