"""A real Kubernetes of one node, in namespaces of its own. It needs root, Debian and cgroups v1, and no Docker.

    python -m tests.support.kubernetes run -- COMMAND...                     # in a cluster that ends with it
    python -m tests.support.kubernetes up                                    # prints a state folder, and stays
    python -m tests.support.kubernetes run --cluster FOLDER -- COMMAND...    # in that cluster

The command shares the cluster's network and nothing else. That network has no route out, so whatever the
command needs must be fetched before it starts, in `prefetch.py`. `kubectl` and `helm` are on its PATH, and
`Cluster.current()` (the `kube` fixture) controls the cluster. The daemons' logs are in `FOLDER/logs`.

Several clusters can run side by side. None changes a setting of the machine, and each ends with the process
that started it, however that ends.
"""
