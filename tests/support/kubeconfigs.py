"""A login to a server of a test's own, which stands in for an API server."""

import json


def kubeconfig_for(url, folder):
    login = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": url}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
    }
    (file := folder / "kubeconfig").write_text(json.dumps(login))
    return str(file)
