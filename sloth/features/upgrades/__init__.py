"""Says what a version would do to a job's state, before anything is stopped."""
