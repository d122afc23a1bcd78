"""Fetching what is new of a console, in as few lines and bytes as will do."""

from sloth.base.errors import Code, TryAgain
from sloth.features.logs.driver import Console
from sloth.features.logs.logic.console import Output, first_unread, since_ns, size_of
from sloth.features.logs.logic.positions import Cursor

_FEW_LINES, _FEW_BYTES = 200, 65536
_OVERLAP_BYTES = 2**18
"""For the lines before the cursor, of which a reading may have a second's worth."""
_TRIES = 3


async def read_if_little(console: Console, cursor: Cursor | None) -> Output | None:
    """A node finds a few last lines at once, and goes through its whole file for any other question."""
    if not (cursor and cursor.at_ns):
        return None
    output = await console.read(since_ns(cursor), _FEW_BYTES, _FEW_LINES)
    # The first may be among several of the same time.
    is_whole = len(output.lines) < _FEW_LINES or output.lines[0].at_ns != cursor.at_ns
    return (
        output if is_whole and not output.is_cut and first_unread(output.lines, cursor) is not None else None
    )


async def read_all(console: Console, cursor: Cursor | None, most_bytes: int) -> Output:
    """The newest lines, if there are too many."""
    output = await console.read(since_ns(cursor), most_bytes + _OVERLAP_BYTES)
    if output.is_cut:
        lines = len(output.lines) * most_bytes // max(size_of(output.lines), 1)
        for _ in range(_TRIES):
            output = await console.read(since_ns(cursor), most_bytes + _OVERLAP_BYTES, max(lines, 1))
            if not output.is_cut:
                break
            lines //= 4
        output = Output(output.lines, is_cut=True)
    is_recognised = cursor and cursor.at_ns and first_unread(output.lines, cursor) is not None
    if not (is_recognised or await console.is_unchanged()):
        raise TryAgain(Code.CLUSTER_UNREACHABLE, f"{console.name} was restarted while its log was read.")
    return output
