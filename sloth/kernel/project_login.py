"""Who a planning Kernel is to Hadoop: the project's user, who under Kerberos has only delegation tokens."""

from dataclasses import replace

from sloth.flink.sql.reach import Reach
from sloth.kernel.hadoop import IMPATIENT
from sloth.kernel.jvm import configuration, flink, java
from sloth.kernel_client.messages import HadoopLogin, SqlProgram
from sloth.kernel_client.protocol import Launch


class ProjectLogin:
    def __init__(self, launch: Launch) -> None:
        self._hadoop = hadoop = launch.hadoop
        self.reach = Reach(launch.catalog_folders, needs_kerberos=bool(hadoop and hadoop.kerberos))
        self._options = configuration({f"flink.hadoop.{key}": value for key, value in IMPATIENT.items()})
        self._plugins = flink("core.plugin.PluginUtils").createPluginManagerFromRootFolder(self._options)
        self._log_in(None)

    def use(self, program: SqlProgram) -> Reach:
        if program.login != self._login:
            self._log_in(program.login)
        return replace(self.reach, has_tokens=bool(program.login and program.login.tokens))

    def _log_in(self, login: HadoopLogin | None) -> None:
        self._login = login
        if self._hadoop:
            users = java("org.apache.hadoop.security.UserGroupInformation")
            who = users.createRemoteUser(login.user if login else "nobody")
            if login and login.tokens:
                tokens = java("org.apache.hadoop.security.Credentials")()
                stream = java("java.io.ByteArrayInputStream")(login.tokens)
                tokens.readTokenStorageStream(java("java.io.DataInputStream")(stream))
                who.addCredentials(tokens)
            users.setLoginUser(who)
        # This also forgets the clients that the last login made.
        flink("core.fs.FileSystem").initialize(self._options, self._plugins)
