"""The table of contents of `sloth --help`. It also tells which modules to import for a command."""

from typing import NamedTuple


class Entry(NamedTuple):
    """A command, or with a summary a group of commands. Modules are separated by spaces."""

    modules: str
    summary: str = ""


JOB_HEADINGS = {
    "Jobs and their history": "jobs",
    "Start and stop": "job_actions upgrades",
    "Logs, metrics and diagnosis": "logs metrics diagnosis",
    "Sizing": "sizing",
    "Testing": "cases",
}

CONTENTS = {
    "Run jobs": {
        "run": Entry("definitions"),
        "apply": Entry("apply"),
        "job": Entry(" ".join(JOB_HEADINGS.values()), "List, start, stop and examine jobs."),
        "operation": Entry("job_actions", "Show or wait for a start, a stop or another operation."),
        "events": Entry("jobs"),
        "export": Entry("apply"),
        "import": Entry("imports"),
        "estimate": Entry("sizing"),
    },
    "Develop SQL": {
        "sql": Entry("sql", "Check a script, or debug it on CSV files."),
        "test-case": Entry("cases", "Manage the test cases that `sloth job test` runs."),
        "table": Entry("catalog", "Manage the tables and views that a project's jobs share."),
        "variable": Entry("catalog", "Manage variables, which jobs use as ${var:NAME}."),
        "secret": Entry("catalog", "Manage passwords and keys, which jobs use as ${secret:NAME}."),
        "file": Entry("files", "Manage a project's jars and other files."),
    },
    "Monitor": {
        "alert": Entry("alerts", "List and acknowledge alerts."),
        "alert-rule": Entry("alerts", "Manage the rules that raise alerts."),
        "alert-channel": Entry("alerts", "Manage alert channels, such as a webhook, Slack or mail."),
        "alert-silence": Entry("alerts", "Silence some jobs' alerts for a while."),
        "alert-delivery": Entry(
            "alerts", "See which alert messages were delivered, and why others were not."
        ),
        "threshold": Entry("diagnosis", "List and change the thresholds that `sloth job diagnose` uses."),
        "inspection": Entry("inspection", "Look for risks and waste in a project or the whole platform."),
        "kafka": Entry("inspection", "Size a topic, or check the Kafka that a job uses."),
        "usage": Entry("usage"),
    },
    "Your account": {
        **dict.fromkeys(["login", "logout", "whoami", "passwd"], Entry("access")),
        "logins": Entry("access", "List and revoke logins."),
    },
    "Projects and access": {
        "project": Entry("projects", "Manage projects, their quotas and what they may use."),
        "member": Entry("access", "Manage a project's members and their roles."),
        "user": Entry("access", "Manage users."),
        "api-token": Entry("access", "Manage API tokens for scripts and front-ends."),
        "audit": Entry("access"),
    },
    "Administer the platform": {
        "cluster": Entry("clusters metrics", "Manage YARN, Kubernetes and session clusters."),
        "flink": Entry("platform", "Manage the Flink versions that jobs can use."),
        "connector": Entry("connectors", "Manage the connectors that Sloth supplies to jobs."),
        "price": Entry("usage", "Manage the prices of a vcore-hour and a GB-hour."),
        "system": Entry("platform", "Show the health of Sloth's own processes and services."),
    },
}
