"""Says where the rows from before an upgrade are not treated as the new script would treat them."""

import re
from collections.abc import Iterator

from sloth.api.upgrades import Note
from sloth.flink.state.matching import Matching
from sloth.flink.state.objections import Rules, changed_keys, without
from sloth.flink.state.topology import Operator, Role
from sloth.flink.state.words import change_of, name_of

_STARTUP = re.compile(r"scan\.startup\..*|properties\.auto\.offset\.reset")
_OF_ROWS = re.compile(
    r"""((key|value)\.)?(format|(\w+-)?(json|csv|avro|raw|protobuf)(-\w+)?\..*)
    | (key|value)\.fields.* | fields\..* | source\.path\.regex-pattern | scan\.bounded\..* | primary\ key""",
    re.VERBOSE,
)


def notes_on(rules: Rules, matching: Matching) -> list[Note]:
    notes, old, new = [], rules.old, rules.new
    written = {each.meaning for each in old.operators if each.role is Role.SINK}
    for operator in new.operators:
        if earlier := matching.same.get(operator.key):
            messages = _on_kept(earlier, operator, matching, rules)
        elif operator.key not in matching.changed:
            messages = _on_new(operator, is_of_a_new_insert=written.isdisjoint(operator.targets))
        else:
            continue
        notes += [Note(line=operator.line, message=message) for message in messages]
    if old.operators:
        notes += [
            Note(line=None, message=f"The option {key} has changed, and applies only from the upgrade.")
            for key in changed_keys(old.settings, new.settings)
        ]
    return sorted(notes, key=lambda note: note.line or 0)


def _on_new(operator: Operator, is_of_a_new_insert: bool) -> Iterator[str]:
    name = name_of(operator)
    if operator.role is Role.SINK:
        yield f"The INSERT into {operator.name} is new, so it gets nothing of the rows that the job has read so far."
    elif operator.role is Role.STATEFUL and operator.reads_changelog:
        yield (
            f"{name} starts empty, but will be sent retractions of rows from before the upgrade. Its results can be "
            "wrong until the job is replayed."
        )
    elif operator.role is Role.STATEFUL and not is_of_a_new_insert:
        yield f"{name} starts empty, so it knows nothing of the rows that the job has read so far."


def _on_kept(old: Operator, new: Operator, matching: Matching, rules: Rules) -> Iterator[str]:
    name = name_of(new)
    if new.role is Role.SOURCE:
        yield from _on_source(old, new)
    added, removed = without(new.filters, old.filters), without(old.filters, new.filters)
    if new.role is Role.SINK:
        stays = f"What was written to {new.name} before the upgrade stays as it is."
        inputs = [earlier and earlier.key for earlier in map(matching.same.get, new.inputs)]
        if inputs != old.inputs or _digest(old, "input") != _digest(new, "input"):
            yield f"The query that fills {new.name} has changed. {stays}"
        elif _digest(old, "columns") != _digest(new, "columns"):
            yield f"The columns of {new.name} are new or are computed differently. {stays}"
        elif cause := rules.unseen_change(old, new) or rules.zone_change(new):
            yield f"{cause}. {stays}"
        elif keys := changed_keys(old.options, new.options, _OF_ROWS) or changed_keys(
            old.options, new.options, "address"
        ):
            yield f"The {keys[0]} of {new.name} has changed. {stays}"
        if (added or removed) and inputs == old.inputs:
            yield f"The filter before {new.name} {change_of(added, removed)}. {stays}"
    elif added or removed:
        yield (
            f"The filter before {name} {change_of(added, removed)}. Its state still has the earlier rows as they were "
            "filtered then."
        )
    if any(old.ttls_ms + new.ttls_ms) and old.ttls_ms != new.ttls_ms:
        yield f"The time to live of {name} has changed. What has expired under the old one is gone."


def _on_source(old: Operator, new: Operator) -> Iterator[str]:
    if keys := changed_keys(old.options, new.options, _STARTUP):
        replay = " To read from another time, start with from_time." if new.connector == "kafka" else ""
        yield f"The change of {keys[0]} has no effect on {new.name}, because the snapshot's offsets win.{replay}"
    if keys := changed_keys(old.options, new.options, _OF_ROWS):
        yield f"The change of {keys[0]} applies only to the rows of {new.name} that have not been read yet."
    if changed_keys(old.options, new.options, "watermark"):
        yield f"The watermark of {new.name} has changed. Earlier rows were judged late by the old one."


def _digest(operator: Operator, aspect: str) -> str | None:
    return operator.aspects[aspect].digest if aspect in operator.aspects else None
