"""An image that behaves like Flink's official `flink:VERSION-java17`, which cannot be pulled here.

It differs in this: it is Debian and not Ubuntu, its locale is C.UTF-8, it trusts no public authority outside
Java, and it has no `examples`. Its `opt` has only the SQL client, Python and the Presto S3 file system, which is
of the first release of the same minor version.
"""

import shutil
from pathlib import Path

import yaml

from sloth.toolchain import Toolchain
from tests.support.kubernetes.debian import unpacked
from tests.support.kubernetes.image_cache import cached_tarball
from tests.support.kubernetes.images import SYSTEM_PATH, Layer, build_image
from tests.support.services import CACHE_DIR

FLINK_USER_ID = 9999

_ENTRYPOINT = Path(__file__).with_name("flink_entrypoint.sh")
_JAVA_HOME = "/opt/java/openjdk"
_FLINK_HOME = "/opt/flink"
_PACKAGES = [
    *("bash", "dash", "coreutils", "findutils", "grep", "sed", "mawk", "tar", "gzip", "hostname", "procps"),
    *(
        "util-linux",
        "libc-bin",
        "curl",
        "wget",
        "gettext-base",
        "gosu",
        "libjemalloc2",
        "libstdc++6",
        "zlib1g",
    ),
]
_JRE_MODULES = [
    *("java.se", "jdk.charsets", "jdk.crypto.cryptoki", "jdk.crypto.ec", "jdk.dynalink", "jdk.httpserver"),
    *("jdk.jdwp.agent", "jdk.jfr", "jdk.localedata", "jdk.management", "jdk.management.agent"),
    *("jdk.management.jfr", "jdk.naming.dns", "jdk.naming.rmi", "jdk.net", "jdk.nio.mapmode"),
    *("jdk.security.auth", "jdk.security.jgss", "jdk.unsupported", "jdk.xml.dom", "jdk.zipfs"),
]


def flink_image_name(version):
    return f"flink:{version}-java17"


def flink_tarball(version):
    """The image in it also goes by `flink:VERSION`."""

    def build(fetch, tarball):
        toolchain = Toolchain(CACHE_DIR)
        layers = [
            Layer(unpacked("the system of Flink's image", _PACKAGES, whole_system=True)),
            Layer(_system_files(fetch.scratch / "system")),
            Layer(_jre(toolchain, fetch), _JAVA_HOME),
            Layer(_flink_home(toolchain, version, fetch.scratch / "flink"), _FLINK_HOME, FLINK_USER_ID),
        ]
        build_image(
            tarball,
            [flink_image_name(version), f"flink:{version}"],
            layers,
            entrypoint=["/docker-entrypoint.sh"],
            command=["help"],
            # The official 1.20 starts as root, and its entrypoint steps down.
            user="" if version.startswith("1.") else "flink",
            env={
                "PATH": f"{_FLINK_HOME}/bin:{_JAVA_HOME}/bin:{SYSTEM_PATH}",
                "JAVA_HOME": _JAVA_HOME,
                "FLINK_HOME": _FLINK_HOME,
                "LANG": "C.UTF-8",
            },
            workdir=_FLINK_HOME,
        )

    return cached_tarball(flink_image_name(version), [__file__, _ENTRYPOINT], build)


def _system_files(root):
    """The entrypoint, and what the packages' scripts would have made."""
    for folder in ("etc", "root", "tmp", "usr/bin"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    (root / "usr/bin/awk").symlink_to("mawk")
    flink = f"flink:x:{FLINK_USER_ID}:"
    (root / "etc/passwd").write_text(
        f"root:x:0:0::/root:/bin/bash\n{flink}{FLINK_USER_ID}::{_FLINK_HOME}:/bin/sh\n"
    )
    (root / "etc/group").write_text(f"root:x:0:\n{flink}\n")
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    shutil.copyfile(_ENTRYPOINT, root / "docker-entrypoint.sh").chmod(0o755)
    return root


def _jre(toolchain, fetch):
    jre = fetch.scratch / "jre"
    jlink = toolchain.java_home() / "bin/jlink"
    fetch.run([str(jlink), f"--add-modules={','.join(_JRE_MODULES)}", "--no-header-files", f"--output={jre}"])
    fetch.run([str(jre / "bin/java"), "-Xshare:dump"])
    return jre


def _flink_home(toolchain, version, home):
    shutil.copytree(toolchain.flink_home(version), home)
    minor = version.rpartition(".")[0]
    [s3] = toolchain.connector_jars([f"org.apache.flink:flink-s3-fs-presto:{minor}.0"])
    shutil.copyfile(s3, home / "opt" / f"flink-s3-fs-presto-{version}.jar")
    file = home / "conf/config.yaml"
    config = yaml.safe_load(file.read_bytes())
    config["rest"] |= {"address": "0.0.0.0", "bind-address": "0.0.0.0"}
    for process in ("jobmanager", "taskmanager"):
        config[process]["bind-host"] = "0.0.0.0"
    del config["taskmanager"]["host"]
    file.write_text(yaml.safe_dump(config, sort_keys=False, width=float("inf")))
    return home
