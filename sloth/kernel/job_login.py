"""What an application logs in with under Kerberos: delegation tokens, and its user's own keytab if there is one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from sloth.base.errors import Code, Refused, TryAgain
from sloth.base.locations import Location
from sloth.flink.causes import root_cause
from sloth.jobs.spec.cluster import Hadoop
from sloth.kernel.hadoop import do_as, identity, log_in, token_renewer, yarn_configuration
from sloth.kernel.jvm import Java, JavaError, java, trace_of
from sloth.kernel_client.messages import HadoopLogin, IssueTokens, MeasureTokens, TokenLife

OTHER_FILE_SYSTEMS = "security.kerberos.access.hadoopFileSystems"


@contextmanager
def applicant(hadoop: Hadoop | None, user: str | None) -> Iterator[Java]:
    """The user, in an object that is for one application alone.

    Tokens are added to it, and YARN cancels them when the application ends. They must not come to the
    Kernel's own login, which would hand them to every later application.
    """
    log_in(hadoop)
    who, own = identity(user), identity(None)
    if hadoop and hadoop.kerberos and who.equals(own):
        principal, keytab = hadoop.kerberos.principal, hadoop.kerberos.keytab
        try:
            users = java("org.apache.hadoop.security.UserGroupInformation")
            who = users.loginUserFromKeytabAndReturnUGI(principal, keytab)
        except JavaError as error:
            detail = f"Kerberos did not let {principal} log in: {root_cause(trace_of(error))} Check the KDC."
            raise TryAgain(Code.CLUSTER_UNREACHABLE, detail) from None
    try:
        yield who
    finally:
        if not who.equals(own):
            with suppress(JavaError):
                java("org.apache.hadoop.fs.FileSystem").closeAllForUGI(who)


def fetch_tokens(yarn: Java, state_dir: str, options: Mapping[str, str]) -> Java:
    """For the current user: those of the default file system, of the state's, and of any that the options add."""
    tokens = java("org.apache.hadoop.security.Credentials")()
    system, path = java("org.apache.hadoop.fs.FileSystem"), java("org.apache.hadoop.fs.Path")
    others = re.split("[;,]", options.get(OTHER_FILE_SYSTEMS, ""))
    places = [path(place.strip()) for place in (state_dir, *others) if place.strip()]
    # S3 gives no tokens, and Hadoop's client may have no file system for it.
    places = [place for place in places if not Location.of(str(place)).is_s3]
    for files in (system.get(yarn), *(place.getFileSystem(yarn) for place in places)):
        files.addDelegationTokens(token_renewer(yarn), tokens)
    return tokens


def measure_tokens(call: MeasureTokens, hadoop: Hadoop | None, home: Mapping[str, str]) -> TokenLife:
    """Only a token tells how long its NameNode lets it live: a client's hdfs-site.xml need not."""
    options = {**home, **call.options}

    def lives() -> list[float]:
        yarn, found = yarn_configuration(options, 10), []
        for token in fetch_tokens(yarn, call.state_dir, options).getAllTokens():
            about = token.decodeIdentifier()
            if hasattr(about, "getMaxDate") and about.getMaxDate() > 0:
                found.append((about.getMaxDate() - about.getIssueDate()) / 1000)
            with suppress(JavaError):
                token.cancel(yarn)
        return found

    try:
        with applicant(hadoop, call.user) as who:
            return TokenLife(seconds=min(do_as(who, lives), default=None))
    except JavaError as error:
        detail = f"Cannot get a delegation token for {call.state_dir}: {root_cause(trace_of(error))}"
        raise TryAgain(Code.STORAGE_UNREACHABLE, detail) from None


def issue_tokens(call: IssueTokens, hadoop: Hadoop | None, home: Mapping[str, str]) -> HadoopLogin:
    """Nobody renews them, so they last a day."""
    assert call.user
    options, written = {**home, **call.options}, java("java.io.ByteArrayOutputStream")()
    try:
        with applicant(hadoop, call.user) as who:
            tokens = do_as(
                who, lambda: fetch_tokens(yarn_configuration(options, 10), call.state_dir, options)
            )
        tokens.writeTokenStorageToStream(java("java.io.DataOutputStream")(written))
    except JavaError as error:
        detail = f"Cannot get a delegation token for {call.user}: {root_cause(trace_of(error))}"
        raise TryAgain(Code.STORAGE_UNREACHABLE, detail) from None
    return HadoopLogin(user=call.user, tokens=bytes(memoryview(written.toByteArray())))


def check_keytab(hadoop: Hadoop | None, user: str | None) -> None:
    """A keytab is shipped whole, and one file can hold the keys of several principals."""
    if not (hadoop and hadoop.kerberos and (login := hadoop.job_login(user))):
        return
    keytab = java("javax.security.auth.kerberos.KeyTab").getUnboundInstance(
        java("java.io.File")(login.keytab)
    )
    principal = java("javax.security.auth.kerberos.KerberosPrincipal")
    if len(keytab.getKeys(principal(hadoop.kerberos.principal))):
        problem = f"also holds the key of {hadoop.kerberos.principal}, which no job may have"
    elif not len(keytab.getKeys(principal(login.principal))):
        problem = f"cannot be read, or holds no key of {login.principal}"
    else:
        return
    advice = f"Put a keytab for {login.principal} alone at that path on every Server."
    raise Refused(Code.INVALID_CONFIG, f"The keytab {login.keytab} {problem}. {advice}")
