"""A mount namespace in which some places are hidden or read-only, and all else is as it is outside."""

import os
from pathlib import Path

from sloth.confinement.access import Access, Places, inherited
from sloth.confinement.libc import call

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _NO_DEVICES, _REMOUNT, _BIND, _RECURSIVE, _SLAVE = 1, 4, 32, 1 << 12, 1 << 14, 1 << 19
# nosuid, nodev and noexec, which a user namespace may not clear. `statvfs` has the same numbers for them.
_KEPT_FLAGS = 2 | 4 | 8


def enter_namespace(places: Places) -> None:
    """The process must have one thread, and must drop its privileges next, or it could undo this."""
    _unshare()
    # Later mounts outside still appear here, and none of these appears outside.
    _mount(None, Path("/"), _RECURSIVE | _SLAVE)
    # A mount point cannot be renamed. Otherwise a program could move a hidden folder's parent, and find the
    # folder open after its own restart.
    for parent in sorted({parent for path in places for parent in path.parents[:-1]}):
        _mount(parent, parent, _BIND | _RECURSIVE)
    # Opened now, because they are about to be covered.
    originals = {path: os.open(path, os.O_PATH) for path in places}
    covers = []
    for path, access in sorted(places.items()):
        original = Path(f"/proc/self/fd/{originals[path]}")
        if access is not Access.NONE:
            if inherited(path, places) is Access.NONE:
                _make_mount_point(path, original.is_dir())
            _mount(original, path, _BIND | _RECURSIVE)
            if access is Access.READ:
                _make_read_only(path)
        elif original.is_dir():
            call("mount", b"tmpfs", bytes(path), b"tmpfs", 0, b"mode=0700")
            covers.append(path)
        else:
            _mount(Path(os.devnull), path, _BIND)
            covers.append(path)
    # So that using a hidden place fails, where it would seem empty and swallow what is written.
    for path in covers:
        _make_read_only(path, _NO_DEVICES)
    # The working directory is still the one beneath the new mounts.
    os.chdir(Path.cwd())


def _unshare() -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        call("unshare", _NEW_MOUNTS)
    except PermissionError:
        call("unshare", _NEW_USERS | _NEW_MOUNTS)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _mount(source: Path | None, target: Path, flags: int) -> None:
    call("mount", bytes(source) if source else None, bytes(target), None, flags, None)


def _make_mount_point(path: Path, is_folder: bool) -> None:
    (path if is_folder else path.parent).mkdir(parents=True, exist_ok=True)
    if not is_folder:
        path.touch()


def _make_read_only(path: Path, flags: int = 0) -> None:
    _mount(None, path, _REMOUNT | _BIND | _READ_ONLY | flags | os.statvfs(path).f_flag & _KEPT_FLAGS)
