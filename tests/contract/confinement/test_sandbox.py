"""The sandbox against the system calls that Java does not offer, as native code could make them."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from sloth.confinement.probe import missing_protections

NOBODY = 65534
# A parent that gives up what it is told to, makes things to aim at, and is the broker of a confined child.
PROGRAM = """
import ctypes, errno, fcntl, json, os, resource, socket, sys, encodings.idna
import pyseccomp
from sloth.confinement.broker import Broker
from sloth.confinement.libc import call
from sloth.confinement.sandbox import Protection, Sandbox, enter
from sloth.confinement.syscalls import number_of

root, user, in_container = sys.argv[1], int(sys.argv[2]), sys.argv[3] == "True"
if user != os.getuid():
    os.chown(root, user, user)
    os.setgid(user), os.setuid(user)
    call("prctl", 4, 1, 0, 0, 0)  # As after an exec: it may be inspected by its own user again.
if in_container:
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for name in "unshare setns mount pivot_root ptrace pidfd_getfd process_vm_readv bpf".split():
        rules.add_rule(pyseccomp.ERRNO(errno.EPERM), name)
    rules.load()
os.chdir(root)
for folder in ("scratch", "given", "given/home"):
    os.mkdir(folder)
for name in ("key", "given/jar", "given/home/key"):
    open(name, "w").close()
os.environ["TMPDIR"] = root + "/scratch"
opened, closed = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
(unix := socket.socket(socket.AF_UNIX)).bind("socket")
unix.listen()
ours, theirs = socket.socketpair()
parent = os.getpid()

def gate(host, port):
    if (host, port) != opened.getsockname():
        raise OSError(errno.EACCES, "closed")

if child := os.fork():
    Broker(socket.recv_fds(ours, 1, 1)[1][0], child, gate)
    sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))

enter(Sandbox(list(Protection), ["given"], ["given/home"], "scratch"), theirs)
attempts = {
    "read what it is given": lambda: open("given/jar"),
    "write scratch": lambda: open("scratch/a", "w"),
    "connect": lambda: socket.socket().connect(opened.getsockname()),
    "connect without blocking": lambda: socket.create_connection(opened.getsockname(), 5),
    "listen on loopback": lambda: socket.create_server(("127.0.0.1", 0)),
    "signal itself": lambda: os.kill(os.getpid(), 0),
    "-read": lambda: open("key"),
    "-read what is closed inside": lambda: open("given/home/key"),
    "-read through a link": lambda: (os.symlink(root + "/key", "scratch/link"), open("scratch/link")),
    "-link": lambda: os.link("key", "scratch/key"),
    "-link what it is given": lambda: os.link("given/jar", "scratch/jar"),
    "-move": lambda: os.rename("key", "scratch/key"),
    "-remove": lambda: os.unlink("key"),
    "-truncate": lambda: os.truncate("key", 0),
    "-truncate as it opens": lambda: os.open("given/jar", os.O_RDONLY | os.O_TRUNC),
    "-chmod": lambda: os.fchmod(os.open("given/jar", os.O_RDONLY), 0),
    "-touch": lambda: os.utime("key"),
    "-environment": lambda: open(f"/proc/{parent}/environ"),
    "-signal": lambda: os.kill(parent, 0),
    "-signal its group": lambda: os.kill(0, 0),
    "-signal by descriptor": lambda: os.pidfd_open(parent),
    "-signal by SIGIO": lambda: fcntl.fcntl(theirs, fcntl.F_SETOWN, parent),
    "-limit": lambda: resource.prlimit(parent, resource.RLIMIT_CORE, (0, 0)),
    "-renice": lambda: os.setpriority(os.PRIO_PROCESS, parent, 1),
    "-trace": lambda: call("ptrace", 0x4206, parent, 0, 0),
    "-fork": lambda: os.fork() or os._exit(0),
    "-outlive its parent": lambda: call("prctl", 1, 0, 0, 0, 0),
    "-io_uring": lambda: call("syscall", number_of("io_uring_setup"), 1, bytes(120)),
    "-connect": lambda: socket.socket().connect(closed.getsockname()),
    "-connect as IPv6": lambda: socket.socket(socket.AF_INET6).connect(("::ffff:127.0.0.1", closed.getsockname()[1])),
    "-fast open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, closed.getsockname()),
    "-multipath": lambda: socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262),
    "-raw socket": lambda: socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP),
    "-unix socket": lambda: socket.socket(socket.AF_UNIX).connect("socket"),
    "-unix socket from a pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
    "-choose a port": lambda: socket.socket().bind(("127.0.0.2", opened.getsockname()[1])),
}

def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True

print(json.dumps({name: works(attempt) for name, attempt in attempts.items()}), flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    ("user", "in_container"),
    [(os.getuid(), False), (os.getuid() or NOBODY, True)],
    ids=["as is", "unprivileged"],
)
def test_it_allows_what_planning_needs_and_denies_the_rest(user, in_container):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", PROGRAM, folder, str(user), str(in_container)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert results == {name: not name.startswith("-") for name in results}


def test_this_host_has_every_protection():
    assert missing_protections() == {}


def test_the_doctor_names_what_a_host_lacks(tmp_path):
    variables = {
        "SLOTH_HOME": str(tmp_path),
        "SLOTH_ZOOKEEPER": "127.0.0.1:1",
        "SLOTH_REDIS_URL": "redis://127.0.0.1:1",
    }
    command = [sys.executable, "-m", "tests.support.without_landlock", "doctor"]
    root = Path(__file__).parents[3]
    said = subprocess.run(
        command, env=os.environ | variables, cwd=root, capture_output=True, text=True
    ).stdout
    lines = [" ".join(line.split()) for line in said.splitlines()]
    at = next(
        at for at, line in enumerate(lines) if line.startswith("warning confinement files: Not in force")
    )
    assert ("allow_unconfined_code" in lines[at], "Linux 5.13" in lines[at + 1]) == (True, True)
    assert lines[at + 2].startswith("ok confinement processes")
