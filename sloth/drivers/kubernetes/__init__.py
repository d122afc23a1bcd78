"""Kubernetes, on which each run is a native Flink application in its project's namespace."""
