"""Tests that run in the network of a real Kubernetes: `make test-long PART=kubernetes`."""
