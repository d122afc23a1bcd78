"""Where Kubernetes' API servers listen, as far as this host can tell without asking one."""

import os
from contextlib import suppress
from pathlib import Path

import yaml


def own_api_server() -> list[str]:
    """That of the cluster in which this process runs, if it does."""
    if not (host := os.environ.get("KUBERNETES_SERVICE_HOST")):
        return []
    hosts = (f"[{host}]" if ":" in host else host, "kubernetes.default.svc")
    return [f"https://{each}:{os.environ.get('KUBERNETES_SERVICE_PORT', 443)}" for each in hosts]


def api_servers_in(kubeconfig: str) -> list[str]:
    """Of every context. `sloth doctor` reports a file that cannot be read."""
    with suppress(OSError, ValueError, yaml.YAMLError, LookupError, TypeError):
        clusters = [each["cluster"] for each in yaml.safe_load(Path(kubeconfig).read_bytes())["clusters"]]
        return [str(each[key]) for each in clusters for key in ("server", "proxy-url") if key in each]
    return []
