"""One call of the client for each route of upgrade plans, with "x" for every name."""


def calls(client):
    # With every field given, the job's spec is not read first.
    fields = dict.fromkeys(["flink", "cluster", "libraries", "config", "variables"])
    return [
        lambda: client.upgrade_plan("x"),
        lambda: client.upgrade_plan_for_sql("x", "x", **fields),
    ]
