"""An edit that changes what state means is shown before anything stops, and needs the user's acceptance."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.console.browser import Visitor
from tests.support.scene import IDLE_SQL

SUMS = """CREATE TABLE orders (item INT, qty INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1');
CREATE TABLE totals (item INT, qty INT) WITH ('connector' = 'blackhole');
INSERT INTO totals SELECT item, SUM(qty) FROM orders GROUP BY item;
"""
PLANS = "**/upgrade-plan?*"


def changed(within):
    return within.get_by_role("listitem").filter(has=within.page.get_by_text("Changed", exact=True))


def test_a_sum_edited_to_a_maximum_is_shown_as_changed_and_restarts_only_once_accepted(admin, place):
    place.client.start(place.save("totals", sql=SUMS))
    admin.open(f"{place.pages}/studio?job=totals")

    admin.write_sql(SUMS.replace("SUM", "MAX"))
    admin.press("Show the operators")
    expect(changed(admin.main)).to_contain_text(re.compile("MAX.*SUM"))
    admin.press("Line 3", changed(admin.main))
    expect(admin.main.locator(".cm-activeLine")).to_contain_text("MAX(qty)")
    assert place.job("totals").latest_version == 1

    admin.press("Save and start")
    expect(changed(admin.dialog)).to_contain_text("Line 3")
    expect(admin.dialog).not_to_contain_text("allow_dropped_state")
    restart = admin.dialog.get_by_role("button", name="Restart")
    acceptance = admin.dialog.get_by_role("checkbox", name="Drop the state of 1 operator")
    expect(restart).to_be_disabled()
    acceptance.check()
    expect(restart).to_be_enabled()
    assert admin.barriers() == []

    admin.choose("Version", "v1", admin.dialog)
    expect(admin.dialog.get_by_role("region", name="Upgrade plan")).to_be_visible()
    expect(acceptance).to_have_count(0)
    admin.choose("Version", "v2", admin.dialog)
    acceptance.check()
    admin.submit("Restart")

    job = place.until("totals", lambda job: job.deployed_version == 2 and not job.operation)
    assert job.state == "running" and job.run.restored_from
    admin.open(f"{place.pages}/jobs/totals/timeline")
    expect(admin.main.get_by_role("article").first).to_contain_text(re.compile("State that it dropped.*MAX"))


@pytest.mark.long
def test_a_plan_that_fails_or_never_comes_does_not_block_a_restart(admin, place):
    place.client.start(place.save("idle", sql=IDLE_SQL))
    first = place.job("idle").run
    restart = admin.dialog.get_by_role("button", name="Restart")
    admin.open(f"{place.pages}/jobs/idle")
    held = []
    admin.page.route(PLANS, lambda route: held.append(route))

    admin.press("Restart")
    expect(restart).to_be_disabled()
    expect(admin.dialog).to_contain_text("You can go on without it")
    expect(restart).to_be_enabled()

    held.pop().abort()
    expect(admin.dialog).to_contain_text("There is no upgrade plan")
    admin.submit("Restart")
    assert place.recovered("idle", first).run.restored_from
    admin.errors[:] = [error for error in admin.errors if "ERR_FAILED" not in error]


@pytest.mark.long
def test_a_replay_is_sent_in_utc_and_refused_for_a_script_that_reads_no_kafka(browser, served, place):
    place.save("idle", sql=IDLE_SQL)
    with Visitor(browser, served.url, timezone_id="Asia/Shanghai") as visitor:
        visitor.enter_as(served.http, "admin").open(f"{place.pages}/jobs/idle")
        visitor.press("Start")
        visitor.dialog.get_by_role("radio", name="Replay Kafka from a time").check()
        visitor.dialog.get_by_label("Time", exact=True).fill("2026-01-31T08:00:05")
        expect(visitor.dialog).to_contain_text("Asia/Shanghai. That is 2026-01-31 00:00:05 UTC.")

        with visitor.page.expect_request("**/start") as sent:
            visitor.submit("Start")

        assert sent.value.post_data_json == {"from_time": "2026-01-31T00:00:05.000Z"}
        expect(visitor.page.get_by_role("alert").filter(has_text="Kafka")).to_be_visible()
        assert visitor.errors == []
