"""Keeps each Hadoop user's state on HDFS closed to the others, and opens one run to a job that may restore it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sloth.base.errors import Code, Refused, TryAgain
from sloth.flink.causes import root_cause
from sloth.flink.state_permissions import PRIVATE, STATE_FOLDERS, closed, has_other_writers
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel.hadoop import as_user, identity, is_denial, is_hadoops, log_in, yarn_configuration
from sloth.kernel.jvm import Java, JavaError, java, trace_of
from sloth.kernel_client.messages import ClaimFolders, CloseFolders, ShareRun

_OPEN_TO_ALL = 0o1777


def claim(call: ClaimFolders, hadoop: Hadoop | None) -> None:
    if (root := _on_hdfs(call.root, hadoop)) is None:
        return
    if call.user:
        users = root.getParent()
        with reaching(users, None, hadoop) as files:
            # As in /tmp: anyone may add a folder, and only its owner may remove it.
            if not files.exists(users) or _is_half_made(files, users):
                files.mkdirs(users)
                files.setPermission(users, permission(_OPEN_TO_ALL))
    with reaching(root, call.user, hadoop) as files:
        owner = identity(call.user).getShortUserName()
        if call.user:
            files.mkdirs(root, permission(PRIVATE))
            if (status := files.getFileStatus(root)).getOwner() != owner:
                advice = "Have its owner changed on HDFS."
                detail = f"{call.root} belongs to {status.getOwner()}, not to {owner}. {advice}"
                raise Refused(Code.STORAGE_UNREACHABLE, detail)
            _close(files, status, owner)
        else:
            files.mkdirs(root)
        for folder in map(hadoop_path, call.folders):
            for each in (folder.getParent(), folder):
                files.mkdirs(each, permission(PRIVATE))
            _close_with_children(files, folder.getParent(), owner)
            _close(files, files.getFileStatus(folder), owner)


def close(call: CloseFolders, hadoop: Hadoop | None) -> None:
    if (root := _on_hdfs(call.root, hadoop)) is None:
        return
    with reaching(root, call.user, hadoop) as files:
        owner = identity(call.user).getShortUserName()
        if call.make and _is_only_writer(files, root, owner):
            files.mkdirs(root)
            files.mkdirs(root.suffix("/jobs"), permission(PRIVATE))
        for name in STATE_FOLDERS:
            with suppress(java("java.io.FileNotFoundException")):
                _close_with_children(files, root.suffix(f"/{name}"), owner)


def _is_only_writer(files: Java, folder: Java, owner: str) -> bool:
    """Otherwise a session cluster may write there as another user, whom a closed folder would lock out."""
    while not files.exists(folder):
        folder = folder.getParent()
    status = files.getFileStatus(folder)
    return bool(status.getOwner() == owner) and not has_other_writers(status.getPermission().toShort())


def _close_with_children(files: Java, folder: Java, owner: str) -> None:
    """`share` lets a reader pass through it, who must then find every other job's folder closed."""
    if _is_open(status := files.getFileStatus(folder), owner):
        for child in files.listStatus(folder):
            with suppress(java("java.io.FileNotFoundException")):
                _close(files, child, owner)
        _close(files, status, owner)


def _is_open(status: Java, owner: str) -> bool:
    mode = int(status.getPermission().toShort())
    # With an ACL, the group's bits are the mask of its entries, such as those that `share` makes.
    excess = (mode ^ closed(mode)) & (0o007 if status.hasAcl() else 0o077)
    return bool(excess and status.getOwner() == owner)


def _close(files: Java, status: Java, owner: str) -> None:
    if not _is_open(status, owner):
        return
    mode = int(status.getPermission().toShort())
    files.setPermission(status.getPath(), permission(mode & ~0o007 if status.hasAcl() else closed(mode)))


def share(call: ShareRun, hadoop: Hadoop | None) -> None:
    """Only what is closed to others gets an entry, so state that is open needs no ACLs on the cluster."""
    if (run := _on_hdfs(call.path, hadoop)) is None:
        return
    with reaching(run, call.user, hadoop) as files:
        if not files.exists(run):
            return
        above = run
        for _ in range(run.depth() - hadoop_path(call.root).depth()):
            above = above.getParent()
            _open(files, files.getFileStatus(above), call.reader, "--x")
        pending = [files.getFileStatus(run)]
        while pending:
            status = pending.pop()
            # A run that still lives deletes each checkpoint when it has a newer one.
            with suppress(java("java.io.FileNotFoundException")):
                _open(files, status, call.reader, "r-x" if status.isDirectory() else "r--")
                pending += files.listStatus(status.getPath()) if status.isDirectory() else []


def _open(files: Java, status: Java, reader: str, rights: str) -> None:
    wanted = java("org.apache.hadoop.fs.permission.FsAction").getFsAction(rights)
    if not status.getPermission().getOtherAction().implies(wanted):
        entries = java("org.apache.hadoop.fs.permission.AclEntry").parseAclSpec(
            f"user:{reader}:{rights}", True
        )
        files.modifyAclEntries(status.getPath(), entries)


def _is_half_made(files: Java, folder: Java) -> bool:
    """Another Server is between its two calls, or died there. What an operator has set up holds folders."""
    return not files.getFileStatus(folder).getPermission().getStickyBit() and not files.listStatus(folder)


@contextmanager
def reaching(path: Java, user: str | None, hadoop: Hadoop | None) -> Iterator[Java]:
    log_in(hadoop)
    system = java("org.apache.hadoop.fs.FileSystem")
    try:
        with as_user(user, lambda: system.newInstance(path.toUri(), yarn_configuration({}, 10))) as files:
            yield files
    except JavaError as error:
        cause = root_cause(trace_of(error))
        detail = f"Cannot set up {path} as {user or 'the user of the cluster'}: {cause}"
        if is_denial(error) or "AclException" in cause:
            advice = "Check the folder's permissions, and with Kerberos the hadoop.proxyuser settings."
            raise Refused(Code.STORAGE_UNREACHABLE, f"{detail} {advice}") from None
        raise TryAgain(Code.STORAGE_UNREACHABLE, detail) from None


def _on_hdfs(text: str, hadoop: Hadoop | None) -> Java:
    """None if it is elsewhere. A Kernel without Hadoop lacks the class of a path, too."""
    return path if hadoop and is_hadoops((path := hadoop_path(text)).toUri()) else None


def hadoop_path(text: str) -> Java:
    return java("org.apache.hadoop.fs.Path")(text)


def permission(mode: int) -> Java:
    return java("org.apache.hadoop.fs.permission.FsPermission")(java("java.lang.Short")(mode).shortValue())
