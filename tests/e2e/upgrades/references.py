"""What each query gives when it is run from an empty state and never upgraded.

Many scripts share a query, and a job is slow to start. So each query runs once, with many others in one job.
"""

import re
import threading
from dataclasses import replace

from tests.e2e.upgrades.trials import Pipeline
from tests.support.edits.scripts import Script, Sink, View

_QUERIES_IN_A_JOB = 16
_ONE_START = threading.Lock()
"""These scripts are slow to plan, and each that had to wait would get a cold Kernel of its own."""


def _alone(script, insert):
    """The INSERT with the views that it reads, writing a plain changelog."""
    columns = insert.columns.partition(", PRIMARY KEY")[0]
    views = tuple(view for view in script.views if view.name in insert.query)
    return Script(views, (replace(insert, columns=columns, sink=Sink.CHANGELOG),))


def _numbered(script, number):
    (insert,) = script.inserts
    query = insert.query
    for view in script.views:
        query = re.sub(rf"\b{view.name}\b", f"{view.name}_{number}", query)
    views = [View(f"{view.name}_{number}", view.query) for view in script.views]
    return [*views, replace(insert, name=f"{insert.name}_{number}", query=query)]


def _run(scene, broker, cluster, queries, span):
    script = Script.of(*(part for number, query in enumerate(queries) for part in _numbered(query, number)))
    with Pipeline(scene, broker, cluster, [script]) as pipeline:
        pipeline.feed(span)
        pipeline.save(script)
        with _ONE_START:
            pipeline.start()
        pipeline.catch_up(script)
    return {query: pipeline.rows(insert) for query, insert in zip(queries, script.inserts, strict=True)}


class References:
    """Begins at once, in the pool, to run the scripts on a span of the input."""

    def __init__(self, pool, scene, broker, cluster, scripts, span):
        queries = list(dict.fromkeys(_alone(script, each) for script in scripts for each in script.inserts))
        self._runs = {}
        for first in range(0, len(queries), _QUERIES_IN_A_JOB):
            some = queries[first : first + _QUERIES_IN_A_JOB]
            self._runs |= dict.fromkeys(some, pool.submit(_run, scene, broker, cluster, some, span))

    def rows(self, script, insert):
        query = _alone(script, insert)
        return self._runs[query].result()[query]
