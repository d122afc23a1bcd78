"""Decides when a filter is to stay after the last stateful step, where it was written (java/state/LastFilters.java).

Flink would move it before that step or into it. That is quicker, but the step's state would no longer fit, or would
go on giving rows that the filter is meant to leave out.
"""

from sloth.flink.state.topology import Role, Topology


def worth_trying(old: Topology, plain: Topology) -> list[list[str]]:
    """The sets of filters to keep late, in turn. `plain` is the new script as Flink itself plans it."""
    if not _novel(old, plain) and _scans(plain) <= _scans(old):
        return []
    present = [(table, each) for table, filters in plain.last_filters.items() for each in filters]
    as_before = sorted({each for _, each in present if each in old.late_filters})
    new = {each for table, each in present if each not in old.last_filters.get(table, [each])}
    return [filters for filters in (sorted(new.union(as_before)) if new else [], as_before) if filters]


def disturbs_less(old: Topology, tried: Topology, plain: Topology) -> bool:
    """It must bring no operator of its own, as it would if a join needed the filter as its key."""
    own, others = _novel(old, tried), _novel(old, plain)
    return own <= others and len(own) + _scans(tried) < len(others) + _scans(plain)


def _novel(old: Topology, new: Topology) -> set[str]:
    return _meanings(new) - _meanings(old)


def _meanings(topology: Topology) -> set[str]:
    return {e.meaning for e in topology.operators if e.role is Role.STATEFUL and not e.belongs_to_a_sink}


def _scans(topology: Topology) -> int:
    return sum(each.role is Role.SOURCE for each in topology.operators)
