"""Pairs of a script and an edit of it, with what the edit means for state, judged from the SQL alone.

`pair.old.text(Places())` needs no broker to be planned.
"""

from tests.support.edits import harmful, harmless
from tests.support.edits.scripts import Expectation, Pair, Places

PAIRS = [*harmless.PAIRS, *harmful.PAIRS]

__all__ = ["PAIRS", "Expectation", "Pair", "Places"]
