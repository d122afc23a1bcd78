"""What a planning Kernel may read: the programs that it is made of, and the files that it is given."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

import sloth
from sloth.base.settings import Settings
from sloth.confinement.probe import missing_protections
from sloth.confinement.sandbox import Protection, Sandbox
from sloth.kernel_client.protocol import Launch

RESOLVER_FILES = ("/etc/hosts", "/etc/resolv.conf")
_OF_THE_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /usr/share/javazi-1.8 /usr/share/ca-certificates
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/nsswitch.conf /etc/host.conf /etc/gai.conf /etc/krb5.conf
    /etc/krb5.conf.d /etc/ssl/certs /etc/pki/ca-trust /etc/pki/java /etc/crypto-policies /usr/share/crypto-policies
    /dev/random /dev/urandom /proc/self /proc/cpuinfo /proc/meminfo /proc/stat /proc/cgroups /proc/sys/vm
    /proc/sys/net/core/somaxconn /sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm/transparent_hugepage
"""


def sandbox_for(launch: Launch, settings: Settings, folders: Sequence[Path]) -> Sandbox:
    """`folders` are a project's own."""
    readable = [*_OF_THE_SYSTEM.split(), *RESOLVER_FILES, *_of_python(), *_of_java(Path(launch.java_home))]
    readable += [
        Path(launch.flink_home, "plugins"),
        launch.files_dir,
        *folders,
        os.environ.get("KRB5_CONFIG"),
    ]
    readable += Path(launch.flink_home, "plugins").rglob("*.jar")
    readable += [part for entry in launch.class_path for part in _of_class_path(entry)]
    closed = [*settings.private_paths, Path(launch.flink_home, "conf"), *_closed_in_hadoop(launch)]
    return Sandbox(
        protections=[each for each in Protection if each not in missing_protections()],
        readable=[str(path) for path in readable if path],
        closed=list(map(str, closed)),
        scratch=launch.scratch_dir,
    )


def _of_python() -> Iterator[Path]:
    yield Path(sloth.__file__).parent
    yield from map(Path, site.getsitepackages())
    yield from (Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib"))
    yield from Path(sys.base_prefix, "lib").glob("*.so*")
    # They may be installed elsewhere, and JPype keeps its jar beside its package.
    yield from (Path(entry) for entry in sys.path if entry.endswith("-packages"))


def _of_java(home: Path) -> Iterator[Path]:
    """A distribution links a JDK's configuration to /etc, and conda keeps its libraries one folder up."""
    yield from (home := home.resolve(), home / "conf", home / "lib")
    yield from home.parent.glob("*.so*")
    yield from (path for top in ("conf", "lib") for path in (home / top).rglob("*") if path.is_symlink())


def _of_class_path(entry: str) -> Iterator[Path]:
    """Hadoop's distributions fill their folders with links."""
    path = Path(entry)
    if path.name == "*":
        yield from (path.parent, *path.parent.glob("*.jar"))
    else:
        yield from (path, *path.glob("*.xml"))


def _closed_in_hadoop(launch: Launch) -> Iterator[Path]:
    """Keytabs, key stores and their passwords often lie beside a client's configuration."""
    if launch.hadoop:
        yield from map(Path, launch.hadoop.keytabs)
        # With one closed name in a folder, only the entries that it has now are opened.
        yield (folder := Path(launch.hadoop.conf_dir)) / "added-later"
        yield from (
            entry for entry in folder.iterdir() if entry.suffix != ".xml" or entry.name == "ssl-server.xml"
        )
