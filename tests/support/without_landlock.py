"""`python -m tests.support.without_landlock ARGUMENT...` is the `sloth` command on a Linux that lacks Landlock."""

import errno
import os
import sys

import pyseccomp

if __name__ == "__main__":
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    rules.add_rule(pyseccomp.ERRNO(errno.ENOSYS), "landlock_create_ruleset")
    rules.load()
    os.execv(sys.executable, [sys.executable, "-m", "sloth", *sys.argv[1:]])
