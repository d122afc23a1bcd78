"""A seccomp filter that leaves a process what a JVM needs, and nothing that reaches another process.

It also denies what Landlock does not see: Unix sockets, and a file's mode, owner and times.
"""

import ctypes
import errno
import os
import socket
import struct
import tempfile
from collections.abc import Iterator
from typing import Any

from sloth.confinement.libc import call

BROKERED = ("socket", "connect", "bind", "listen")

_ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev lseek close close_range dup dup2 dup3 pipe pipe2
    creat access faccessat faccessat2 stat lstat fstat newfstatat statx statfs fstatfs getdents
    getdents64 readlink readlinkat getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat
    renameat2 link linkat symlink symlinkat ftruncate fsync fdatasync sync_file_range fadvise64 readahead flock
    sendfile copy_file_range umask
    mmap munmap mremap mprotect madvise msync mincore brk membarrier get_mempolicy
    futex set_robust_list set_tid_address rseq arch_prctl sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall
    getpid gettid getppid getuid geteuid getgid getegid getresuid getresgid getgroups getrlimit getrusage
    getrandom uname sysinfo times time gettimeofday clock_gettime clock_getres clock_nanosleep nanosleep
    poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    eventfd eventfd2 timerfd_create timerfd_settime timerfd_gettime
    accept accept4 shutdown getsockname getpeername getsockopt setsockopt recvfrom recvmsg recvmmsg
"""
# Duplicating, flags and locks. The others can direct SIGIO at another process, or stall whoever opens a file.
_FCNTLS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030)
# FIONREAD, FIONBIO, FIONCLEX, FIOCLEX, and reading the network interfaces.
_IOCTLS = (0x541B, 0x5421, 0x5450, 0x5451, 0x8912, 0x8913, 0x8915, 0x8919, 0x891B, 0x8921, 0x8927, 0x8933)
# A thread's name, and on Arm its vector length, without which the JVM crashes.
_PRCTLS = (15, 16, 50, 51)
_CLONE_THREAD = 0x10000
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8


def restrict(brokered: bool) -> int:
    """For the calling thread and those that it starts. It must have given up new privileges.

    If `brokered`, the calls that make and connect sockets wait for a `Broker`, whose descriptor is returned.
    """
    seccomp = _library()
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))
    for action, name, *conditions in _rules(seccomp, brokered):
        # Each processor lacks some of these, and an old libseccomp does not know the newest.
        if (number := number_of(name)) >= 0:
            rules.add_rule(action, number, *conditions)
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        code = file.read()
    kept = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(kept))
    return call("syscall", number_of("seccomp"), _SET_MODE_FILTER, _NEW_LISTENER if brokered else 0, program)


def number_of(name: str) -> int:
    seccomp = _library()
    return int(seccomp.resolve_syscall(seccomp.Arch.NATIVE, name))


def _library() -> Any:
    try:
        import pyseccomp
    except RuntimeError:
        raise OSError(errno.ENOENT, "libseccomp is not installed") from None
    return pyseccomp


def _rules(seccomp: Any, brokered: bool) -> Iterator[tuple[Any, ...]]:
    allow = seccomp.ALLOW

    def equal(argument: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.EQ, value)

    def masked(argument: int, mask: int, value: int) -> Any:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    yield from ((allow, name) for name in _ALLOWED.split())
    yield from ((allow, "fcntl", equal(1, command)) for command in _FCNTLS)
    yield from ((allow, "ioctl", equal(1, request)) for request in _IOCTLS)
    yield from ((allow, "prctl", equal(0, option)) for option in _PRCTLS)
    yield from ((allow, name, equal(0, os.getpid())) for name in ("kill", "tgkill"))
    # Before Linux 6.2, Landlock lets a file be emptied by an open that does not ask to write.
    for name, flags in (("open", 1), ("openat", 2)):
        yield allow, name, masked(flags, os.O_TRUNC, 0)
        yield from ((allow, name, masked(flags, os.O_ACCMODE, mode)) for mode in (os.O_WRONLY, os.O_RDWR))
    yield allow, "prlimit64", equal(0, 0)
    # Threads, but no process, which would escape the limits. glibc falls back on clone, whose flags can be seen.
    yield allow, "clone", masked(0, _CLONE_THREAD, _CLONE_THREAD)
    yield seccomp.ERRNO(errno.ENOSYS), "clone3"
    # A pair of datagram sockets could send to any other.
    yield allow, "socketpair", equal(0, socket.AF_UNIX), masked(1, 0xF, socket.SOCK_STREAM)
    # TCP Fast Open connects without connect.
    for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
        yield allow, name, masked(flags, socket.MSG_FASTOPEN, 0)
    action = seccomp.NOTIFY if brokered else allow
    yield from ((action, "socket", equal(0, family)) for family in (socket.AF_INET, socket.AF_INET6))
    yield from ((action, name) for name in BROKERED[1:])
