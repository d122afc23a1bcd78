"""`sloth job metrics`, `sloth job trends` and `sloth cluster metrics`."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sloth import api
from sloth.client.commands.clusters import ClusterName
from sloth.client.commands.figures import shown, sparkline
from sloth.client.commands.options import JobName
from sloth.client.commands.output import cell, details, say, table, warn
from sloth.client.commands.root import argument, command, option
from sloth.client.commands.session import Paging, Session
from sloth.client.times import time_ago

FIGURES = option("--figure NAME", "Show this figure, such as input_rate.")

_USUAL = ("input_rate", "output_rate", "backlog", "event_time_delay_s", "busy_ratio", "cpu_cores")


@dataclass
class Period:
    since: str | None = option("--since TIME", "Show history from then: 2h, or a time with its offset.")
    until: str | None = option("--until TIME", "The end of the history. Default: now.")
    step_s: int | None = option("--step SECONDS", "How much time each row covers.")

    @property
    def given(self) -> bool:
        return any(value is not None for value in (self.since, self.until, self.step_s))


def _moment(text: str | None) -> datetime | str | None:
    return time_ago(text or "") or text


def _print_history(history: "api.metrics.MetricHistory") -> None:
    columns = dict(history.figures)
    for vertex, figures in history.vertices.items():
        columns |= {f"{vertex[:8]}:{figure}": series for figure, series in figures.items()}
    if not any(value is not None for series in columns.values() for value in series.mean):
        warn(f"Nothing was measured from {cell(history.since)} until {cell(history.until)}.")
        return
    table(
        {"time": at} | {figure: shown(figure, series.mean[row]) for figure, series in columns.items()}
        for row, at in enumerate(history.times)
    )


def _shown_all(figures: Mapping[str, float | None]) -> dict[str, object]:
    return {figure: shown(figure, value) for figure, value in figures.items()}


def _sampled(at: datetime, fresh: bool) -> str:
    return cell(at) if fresh else f"{cell(at)} (not current)"


def _vertex_row(vertex: "api.metrics.VertexMetrics") -> dict[str, object]:
    busy, pressure, hottest = vertex.busy, vertex.backpressure, vertex.hottest
    return {
        "id": vertex.id,
        "tasks": vertex.parallelism,
        "in": shown("input_rate", vertex.input_rate),
        "out": shown("output_rate", vertex.output_rate),
        "busy": f"{busy.min:.0%}-{busy.max:.0%}" if busy else None,
        "backpressure": f"{pressure.max:.0%}" if pressure else None,
        "hottest": f"#{hottest.index} {hottest.share:.0%}" if hottest else None,
        "vertex": vertex.name,
    }


def _print_sample(sample: "api.metrics.JobMetrics") -> None:
    failure = sample.checkpoint_failure
    details(
        {"Sampled": _sampled(sample.at, sample.fresh), "Version": sample.version}
        | _shown_all(sample.figures)
        | {name: f"{each.sum:g} (from {each.min:g} to {each.max:g})" for name, each in sample.custom.items()}
        | {"Last failed checkpoint": f"{cell(failure.at)} {failure.message}" if failure else None}
    )
    say("")
    table(map(_vertex_row, sample.vertices))


@command("job metrics")
def show_job_metrics(
    session: Session,
    name: JobName,
    period: Period,
    figures: list[str] | None = FIGURES,
    vertices: list[str] | None = option("--vertex ID", "Show this vertex's history, or `all`."),
) -> None:
    """Show a job's latest metrics, or their history.

    It shows the history if you give a period, a figure or a vertex.
    """
    if not (period.given or figures or vertices):
        sample = session.client.get_job_metrics(name)
        if not session.printed_json(sample):
            _print_sample(sample)
        return
    history = session.client.get_job_metric_history(
        name,
        since=_moment(period.since),
        until=_moment(period.until),
        step_s=period.step_s,
        figures=figures or (() if session.as_json else _USUAL),
        vertices=vertices or (),
    )
    if not session.printed_json(history):
        _print_history(history)


@command("job trends")
def list_job_trends(
    session: Session,
    paging: Paging,
    names: list[str] | None = argument("NAME...", "The jobs. Default: the live ones.", None),
    figures: list[str] | None = FIGURES,
    samples: int | None = option("--samples N", "How many samples to draw. Default: 20."),
) -> None:
    """Draw the recent throughput of many jobs."""

    def row(trend: "api.metrics.JobTrend") -> dict[str, object]:
        def drawn(figure: str, values: list[float | None]) -> str:
            return f"{sparkline(values)} {cell(shown(figure, values[-1]) if trend.fresh else None)}"

        return {"name": trend.job} | {
            figure: drawn(figure, values) for figure, values in trend.figures.items()
        }

    listing = session.client.list_job_trends(jobs=names or (), figures=figures or (), samples=samples)
    paging.show(session, listing, row)


@command("cluster metrics")
def show_cluster_metrics(
    session: Session,
    name: ClusterName,
    period: Period,
    queue: str | None = option("--queue PATH", "Show the history of this queue."),
    node: str | None = option("--node HOST:PORT", "Show the history of this node."),
) -> None:
    """Show the metrics of a cluster's queues, nodes and HDFS.

    It shows the history if you give a period, a queue or a node.
    """
    if period.given or queue or node:
        since, until = _moment(period.since), _moment(period.until)
        history = session.client.get_cluster_metric_history(
            name, since=since, until=until, step_s=period.step_s, queue=queue, node=node
        )
        if not session.printed_json(history):
            _print_history(history)
        return
    sample = session.client.get_cluster_metrics(name)
    if session.printed_json(sample):
        return
    details(
        {"Sampled": _sampled(sample.at, sample.fresh), "Scheduler": sample.scheduler}
        | _shown_all(sample.figures)
    )
    of_queue = ("memory_allocated_bytes", "memory_limit_bytes", "memory_ratio", "applications_pending")
    of_node = ("memory_allocated_bytes", "memory_bytes", "containers", "cpu_ratio")
    queues = [{"queue": q.name} | _shown_all({f: q.figures.get(f) for f in of_queue}) for q in sample.queues]
    nodes = [
        {"node": n.name, "state": n.state} | _shown_all({f: n.figures.get(f) for f in of_node})
        for n in sample.nodes
    ]
    for rows in filter(None, (queues, nodes)):
        say("")
        table(rows)
    for problem in sample.problems:
        warn(problem)
