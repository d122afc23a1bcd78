"""A Kubernetes of several nodes, behind the real driver's `Transport`.

Its times are about a twentieth of the real ones. tests/contract/drivers/api_server.py asks it and the real one alike.
"""
