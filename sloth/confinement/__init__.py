"""What Linux offers an unprivileged process for giving up access: Landlock, seccomp and capabilities."""
