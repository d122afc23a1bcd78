"""`sloth job plan`, and a restart that would lose state, against a real Server and Flink."""

from pathlib import Path

import pytest

pytestmark = [pytest.mark.services, pytest.mark.long]

SUMS = """CREATE TABLE orders (item INT, qty INT) WITH ('connector' = 'datagen', 'rows-per-second' = '${var:rate}');
CREATE TABLE totals (item INT, qty INT) WITH ('connector' = 'blackhole');
INSERT INTO totals SELECT item, SUM(qty) FROM orders GROUP BY item;
"""


def test_a_sum_edited_to_a_maximum_is_planned_refused_and_then_accepted(project, cli):
    script = Path("totals.sql")
    script.write_text(SUMS)
    cli("run", script, "--var", "rate=1")
    first = project.get_job("totals").run
    assert " kept " in cli("job", "plan", "totals", script).stdout

    script.write_text(SUMS.replace("SUM", "MAX"))
    planned = cli("job", "plan", "totals", script, exits=1).stdout
    [row] = [line for line in planned.splitlines() if "  changed  " in line]
    assert row.startswith("3 ") and "MAX" in row and "SUM" in row
    assert project.get_job("totals").latest_version == 1

    refused = cli("run", script, "--restart", exits=1)
    assert "State that totals would lose:" in refused.stdout
    assert "(state_incompatible)" in refused.stderr and "--allow-dropped-state" in refused.stderr
    job = project.get_job("totals")
    assert (job.state, job.run.id) == ("running", first.id)
    assert "from version 1 to version 2" in cli("job", "plan", "totals", "--version", 2, exits=1).stdout

    assert "State that was dropped:" in cli("run", script, "--restart", "--allow-dropped-state").stdout
    assert project.get_job("totals").deployed_version == 2
