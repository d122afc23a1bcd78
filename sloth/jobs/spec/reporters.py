"""Flink's own metric reporters, which a YARN or Kubernetes cluster can switch on for all its jobs."""

from collections.abc import Callable
from urllib.parse import urlsplit

from sloth.jobs.spec.cluster import ClusterSpec

_PROMETHEUS = "org.apache.flink.metrics.prometheus.PrometheusReporterFactory"
_INFLUXDB = "org.apache.flink.metrics.influxdb.InfluxdbReporterFactory"


def reporter_options(
    cluster: ClusterSpec, project: str, job: str, unseal: Callable[[str], str]
) -> dict[str, str]:
    """No job may change these, or it could have the password sent elsewhere."""
    reporters: dict[str, dict[str, str | None]] = {}
    if prometheus := cluster.reporters.prometheus:
        reporters["sloth_prometheus"] = {"factory.class": _PROMETHEUS, "port": prometheus.ports}
    if influxdb := cluster.reporters.influxdb:
        address = urlsplit(influxdb.url)
        reporters["sloth_influxdb"] = {
            "factory.class": _INFLUXDB,
            "scheme": address.scheme,
            "host": address.hostname,
            "port": str(address.port or (443 if address.scheme == "https" else 80)),
            "db": influxdb.database,
            "retentionPolicy": influxdb.retention_policy,
            "username": influxdb.username,
            "password": influxdb.password and unseal(influxdb.password),
            "interval": f"{influxdb.interval_s} s",
        }
    labels = {"scope.variables.additional": f"sloth_project:{project},sloth_job:{job}"}
    return {
        f"metrics.reporter.{name}.{key}": value
        for name, options in reporters.items()
        for key, value in (options | labels).items()
        if value is not None
    }
