"""The child processes that host a JVM: planning (users' code, no credentials) and deploying (the reverse)."""
