"""A Kubernetes of several nodes, behind the real driver's `Transport`.

Its times are about a twentieth of the real ones. tests/contract/drivers/test_kubernetes_contract.py holds it to the
real one.
"""
