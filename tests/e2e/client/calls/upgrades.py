"""One call of the client for each route of upgrade plans, with "x" for every name."""


def calls(client):
    return [
        lambda: client.upgrade_plan("x"),
        lambda: client.upgrade_plan_for_sql("x", "x"),
    ]
