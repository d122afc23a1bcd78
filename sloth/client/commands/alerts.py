"""The commands for alerts. No message here repeats what may be a channel's URL."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import typer

from sloth import api
from sloth.client.commands.options import ALL_PROJECTS
from sloth.client.commands.output import block, cell, details, warn
from sloth.client.commands.prompts import secret_value
from sloth.client.commands.root import Exit, argument, command, flag, option
from sloth.client.commands.session import Paging, Session
from sloth.client.errors import InvalidInput
from sloth.client.times import SECONDS

AlertId = Annotated[str, argument("ID", "The alert.")]
RuleName = Annotated[str, argument("NAME", "The rule.")]
JOBS = option("--job NAME", "Apply it to this job.")
TAGS = option("--tag TAG", "Apply it to the jobs with this tag.")

_KINDS = (
    "job_failed, recovery_gave_up, no_progress, failover, unreachable, checkpoints_failing, "
    "checkpoints_stale, data_delay, metric or finding."
)
ChannelName = Annotated[str, argument("NAME", "The channel.")]


def _seconds(name: str, text: str) -> float:
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([smhd]?)", text.strip())):
        raise InvalidInput(f"{name} takes seconds, or a number with s, m, h or d, such as 30m.")
    return float(found[1]) * SECONDS[found[2]]


@dataclass
class Filters:
    status: str | None = option("--status STATUS", "Only firing, acknowledged or resolved alerts.")
    job: str | None = option("--job NAME", "Only this job's alerts.")
    rule: str | None = option("--rule NAME", "Only this rule's alerts.")
    when: str | None = option("--when KIND", f"Only alerts of this kind: {_KINDS}")
    all_projects: bool = ALL_PROJECTS


@command("alert list")
def list_alerts(
    session: Session,
    paging: Paging,
    filters: Filters,
    only_open: bool = flag("--open", "Leave out those that have resolved."),
) -> None:
    """List alerts, newest first."""

    def row(each: "api.alerts.Alert") -> dict[str, object]:
        return {
            "id": each.id,
            "job": f"{each.project}/{each.job}" if filters.all_projects else each.job,
            "rule": each.rules,
            "status": f"{each.status}, silenced" if each.silenced_until else each.status,
            "since": each.fired_at,
            "times": each.occurrences,
            "detail": each.detail,
        }

    paging.show(session, session.client.list_alerts(open=only_open or None, **asdict(filters)), row)


@command("alert show")
def show_alert(session: Session, alert_id: AlertId) -> None:
    """Show an alert."""
    found = session.client.get_alert(alert_id)
    if not session.printed_json(found):
        details({name.replace("_", " "): value for name, value in found})


@command("alert acknowledge")
def acknowledge_alert(session: Session, alert_id: AlertId) -> None:
    """Acknowledge an alert, which stops its reminders."""
    found = session.client.acknowledge_alert(alert_id)
    session.report(found, f"{found.job}, {found.rule}: acknowledged by {found.acknowledged_by}")


@dataclass
class Threshold:
    metric: str | None = option("--metric FIGURE", "Watch a figure that Sloth samples, such as input_rate.")
    flink_metric: str | None = option("--flink-metric NAME", "Watch any of Flink's own metrics.")
    aggregate: str | None = option("--aggregate min|mean|max|sum", "How to combine subtasks. Default: sum.")
    above: float | None = option("--above NUMBER", "Fire when the metric is above this.")
    below: float | None = option("--below NUMBER", "Fire when the metric is below this.")
    periods: int | None = option("--periods N", "Fire only after this many such samples in a row.")


@command("alert-rule put")
def put_rule(
    session: Session,
    name: RuleName,
    threshold: Threshold,
    when: str | None = option("--when KIND", f"What to alert on: {_KINDS} Not needed with a metric."),
    jobs: list[str] | None = JOBS,
    tags: list[str] | None = TAGS,
    channels: list[str] | None = option("--channel NAME", "Send to this channel. Default: all."),
    findings: list[str] | None = option("--finding RULE", "Alert on this rule of the diagnosis."),
    severity: str | None = option("--severity LEAST", "Ignore findings that are less severe."),
    remind: str | None = option("--remind-every TIME", "How often to remind, or 0 for never. Default: 1h."),
    quiet: str | None = option("--resolve-after TIME", "How long all must be well first. Default: 1m."),
) -> None:
    """Create or replace a rule. Without --job and --tag it is for the whole project."""
    if not (when or threshold.metric or threshold.flink_metric):
        raise InvalidInput(f"Give --when: {_KINDS}")
    saved = session.client.save_alert_rule(
        name,
        when or "metric",
        jobs=jobs or (),
        tags=tags or (),
        channels=channels or (),
        findings=findings or (),
        severity=severity,
        remind_every_s=None if remind is None else _seconds("--remind-every", remind),
        resolve_after_s=None if quiet is None else _seconds("--resolve-after", quiet),
        **asdict(threshold),
    )
    session.report(saved, f"{saved.name}: saved")
    if saved.unknown_jobs:
        warn(f"The project does not have these jobs yet: {', '.join(saved.unknown_jobs)}")


def _condition(each: "api.alerts.AlertRule") -> str:
    limits = [
        f"{side} {value:g}"
        for side, value in (("below", each.below), ("above", each.above))
        if value is not None
    ]
    return f"{each.metric or each.flink_metric or each.when} {' or '.join(limits or each.findings)}"


@command("alert-rule list")
def list_rules(session: Session, paging: Paging) -> None:
    """List the project's rules."""

    def row(each: "api.alerts.AlertRule") -> dict[str, object]:
        scope = [*each.jobs, *(f"tag {tag}" for tag in each.tags)] or "every job"
        return {"name": each.name, "when": _condition(each), "for": scope, "channels": each.channels or "all"}

    paging.show(session, session.client.list_alert_rules(), row)


@command("alert-rule show")
def show_rule(session: Session, name: RuleName) -> None:
    """Show a rule."""
    found = session.client.get_alert_rule(name)
    if not session.printed_json(found):
        details({field: value for field, value in found if field != "aggregate" or found.flink_metric})


@command("alert-rule delete")
def delete_rule(session: Session, name: RuleName) -> None:
    """Delete a rule. Its open alerts resolve."""
    session.client.delete_alert_rule(name)
    session.say(f"{name}: deleted")


@command("alert-silence add")
def add_silence(
    session: Session,
    duration: str = option("--for TIME", "How long it lasts, such as 30m, 2h or 1d.", ...),
    jobs: list[str] | None = JOBS,
    tags: list[str] | None = TAGS,
    comment: str = option("--comment TEXT", "The reason for the silence.", ""),
) -> None:
    """Silence the alerts of some jobs or tags.

    Alerts that are still open when the silence ends are sent then.
    """
    added = session.client.silence_alerts(
        _seconds("--for", duration), jobs=jobs or (), tags=tags or (), comment=comment
    )
    session.report(added, f"{added.id}: silent until {cell(added.ends_at)}")


@command("alert-silence list")
def list_silences(
    session: Session,
    paging: Paging,
    ended: bool = flag("--ended", "List those that have ended instead."),
) -> None:
    """List the active silences."""

    def row(each: "api.alerts.AlertSilence") -> dict[str, object]:
        scope = {"jobs": each.jobs, "tags": each.tags}
        return {"id": each.id, **scope, "until": each.ends_at, "by": each.created_by, "comment": each.comment}

    paging.show(session, session.client.list_alert_silences(ended=ended), row)


@command("alert-silence end")
def end_silence(session: Session, silence_id: str = argument("ID", "The silence.")) -> None:
    """End a silence now."""
    session.client.end_alert_silence(silence_id)
    session.say(f"{silence_id}: ended")


# The parser's own complaint about an extra word would print it.
@command("alert-channel set", ignore_unknown_options=True, allow_extra_args=True)
def set_channel(
    session: Session,
    context: typer.Context,
    name: ChannelName,
    file: Path | None = option("--file FILE", "Read the URL from this file."),
) -> None:
    """Create or replace a channel, from an Apprise URL.

    The URL comes from --file, from standard input or from a prompt. It can never be read again.
    """
    from sloth.client.transport import named

    if context.args or "/" in name:
        raise InvalidInput(
            "Give only the channel's name, as others can see a command line. "
            "Type the URL at the prompt, pipe it in, or give --file."
        )
    named("channel", name)
    saved = session.client.set_alert_channel(name, secret_value(name, file))
    session.report(
        saved,
        f"{saved.name}: set ({saved.service}). Rules that send to it: {', '.join(saved.used_by) or 'none'}",
    )


def _channel_row(each: "api.alerts.AlertChannel") -> dict[str, object]:
    return {"name": each.name, "service": each.service, "updated": each.updated_at, "used by": each.used_by}


@command("alert-channel list")
def list_channels(session: Session, paging: Paging) -> None:
    """List the project's channels, without their URLs."""
    paging.show(session, session.client.list_alert_channels(), _channel_row)


@command("alert-channel show")
def show_channel(session: Session, name: ChannelName) -> None:
    """Show a channel, without its URL."""
    found = session.client.get_alert_channel(name)
    if not session.printed_json(found):
        details(_channel_row(found))


@command("alert-channel test")
def try_channel(session: Session, name: ChannelName) -> None:
    """Send a test message, and say whether it arrived."""
    sent = session.client.test_alert_channel(name)
    session.printed_json(sent)
    if not sent.ended_at:
        warn(
            f"{name}: not sent yet. Check that an Admin leads, then run `sloth alert-delivery show {sent.id}`."
        )
        raise typer.Exit(Exit.NOT_KNOWN)
    if sent.error:
        warn(f"{name}: {sent.error}")
        raise typer.Exit(Exit.FAILED)
    session.say(f"{name}: delivered")


@command("alert-channel delete")
def delete_channel(session: Session, name: ChannelName) -> None:
    """Delete a channel that no rule uses."""
    session.client.delete_alert_channel(name)
    session.say(f"{name}: deleted")


def _delivery_row(each: "api.alerts.AlertDelivery") -> dict[str, object]:
    return {
        "id": each.id,
        "created": each.created_at,
        "channel": each.channel,
        "status": each.status,
        "attempts": each.attempts,
        "title": each.title,
        "error": each.error,
    }


@command("alert-delivery list")
def list_deliveries(
    session: Session,
    paging: Paging,
    name: str | None = option("--channel NAME", "Only messages to this channel."),
    status: str | None = option("--status STATUS", "Only pending, delivered or failed ones."),
) -> None:
    """List the alert messages, newest first."""
    paging.show(session, session.client.list_alert_deliveries(channel=name, status=status), _delivery_row)


@command("alert-delivery show")
def show_delivery(session: Session, delivery_id: str = argument("ID", "The delivery.")) -> None:
    """Show a message and whether it was delivered."""
    found = session.client.get_alert_delivery(delivery_id)
    if not session.printed_json(found):
        details(_delivery_row(found) | {"next attempt": found.next_attempt_at, "ended": found.ended_at})
        block(f"\n{found.body}")
