"""What the operators of a SQL job compute, and which state each of them may restore."""
