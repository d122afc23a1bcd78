"""Imports the resources of the Flink Kubernetes Operator."""
