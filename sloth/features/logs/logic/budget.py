"""Sharing out what may be collected and kept, so that whoever writes most is the one who loses."""

from collections.abc import Collection, Sequence

from sloth.features.logs.logic.entries import Entry, Extent, Source, gap

BURST_S = 60
"""A job that has been quiet may use this many seconds of its rate at once."""
LAST_WORDS_BYTES = 65536
"""The end of a file is collected and kept whatever the budget."""
TOO_MUCH = "more was written than Sloth collects. Log less, or raise the setting log_bytes_per_s."


def fair_share(sizes: Collection[int], total: int) -> int:
    """The most that each may have, if the small ones get all they want and the sum must not pass `total`."""
    left, ordered = total, sorted(sizes)
    for at, size in enumerate(ordered):
        if size * (len(ordered) - at) > left:
            return left // (len(ordered) - at)
        left -= size
    return total


def allowance(spent_until_ms: int, now_ms: int, bytes_per_s: int) -> int:
    return max(0, min(now_ms - spent_until_ms, BURST_S * 1000)) * bytes_per_s // 1000


def spend(spent_until_ms: int, now_ms: int, bytes_per_s: int, size: int) -> int:
    """The new `spent_until_ms`. No debt is kept: a job that has stopped flooding is soon whole again."""
    return min(now_ms, max(spent_until_ms, now_ms - BURST_S * 1000) + size * 1000 // bytes_per_s)


def flood_gap(offset: int, at_ms: int, lost_bytes: int) -> Entry:
    return gap(offset, at_ms, f"{lost_bytes} bytes are missing here: {TOO_MUCH}")


def weight(entries: Sequence[Entry]) -> int:
    """In bytes. A short line costs more to store than its length."""
    return sum(len(entry.message.encode()) + 32 for entry in entries)


def newest_within(entries: list[Entry], allowed_bytes: int) -> list[Entry]:
    left = max(allowed_bytes, LAST_WORDS_BYTES)
    for at in range(len(entries) - 1, 0, -1):
        left -= weight([entries[at]])
        if left < 0:
            lost = sum(len(entry.message.encode()) for entry in entries[:at])
            return [flood_gap(entries[0].offset, entries[at].at_ms, lost), *entries[at:]]
    return entries


def sizes_to_keep(extents: Collection[Extent], allowed_bytes: int) -> dict[Source, int]:
    """For those of one job's sources that must shrink. Each keeps its end, unless even the ends are too much."""
    kept: list[Extent] = []
    dropped, left = [], allowed_bytes
    for extent in sorted(extents, key=lambda extent: -extent.last_ms):
        left -= min(extent.size_bytes, LAST_WORDS_BYTES)
        if left >= 0 or not kept:
            kept.append(extent)
        else:
            dropped.append(extent)
    share = max(1, fair_share([extent.size_bytes for extent in kept], allowed_bytes))
    shrunk = {extent.source: share for extent in kept if extent.size_bytes > share}
    return shrunk | {extent.source: 0 for extent in dropped}
