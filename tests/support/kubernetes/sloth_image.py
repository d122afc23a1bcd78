"""Sloth's image, made as deploy/docker/Dockerfile says but without Docker, from a wheel of the checkout.

It differs in this: its Python is Debian's, no package's scripts have run, and the console is the one already built.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from sloth.toolchain.cache import Cache
from tests.support.kubernetes.debian import unpacked
from tests.support.kubernetes.images import SYSTEM_PATH, Layer, build_image
from tests.support.services import CACHE_DIR

_CHECKOUT = Path(__file__).parents[3]
_DOCKERFILE = _CHECKOUT / "deploy/docker/Dockerfile"
_OF_THE_BASE_IMAGE = ["python3", "dash", "coreutils", "libc-bin", "libstdc++6", "tzdata"]
_PYTHON = "3.11"
PACKAGES_DIR = f"/opt/sloth/lib/python{_PYTHON}/site-packages"
_PIP = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-input"]


def _stated(pattern):
    return re.search(pattern, _DOCKERFILE.read_text(), re.MULTILINE)[1]


def sloth_image(kube):
    """Its name. It is built and imported if the node lacks it, which needs no network after `lasting_layers`."""
    with tempfile.TemporaryDirectory(prefix="sloth-image-") as folder:
        scratch, lasting = Path(folder), lasting_layers()
        wheel = _wheel(scratch / "wheel")
        name = f"sloth:{_digest(wheel.read_bytes(), _DOCKERFILE.read_bytes(), Path(__file__).read_bytes(), lasting)}"
        imported = kube.state.path / f"{name}.imported"
        if imported.exists():
            return name
        _run(*_PIP, "--no-index", "--no-deps", f"--target={scratch / 'sloth'}", wheel)
        layers = [
            *lasting,
            Layer(_system_files(scratch / "system", lasting[0].folder)),
            Layer(scratch / "sloth", PACKAGES_DIR),
        ]
        variables = dict(
            pair.split("=") for pair in _stated(r"^ENV (.+)").replace("$PATH", SYSTEM_PATH).split()
        )
        tarball = build_image(
            scratch / "image.tar",
            [name],
            layers,
            entrypoint=json.loads(_stated(r"^ENTRYPOINT (.+)")),
            command=json.loads(_stated(r"^CMD (.+)")),
            user=_stated(r"^USER (.+)"),
            env={"LANG": "C.UTF-8"} | variables,
            workdir=_stated(r"^WORKDIR (.+)"),
        )
        kube.import_image(tarball)
        imported.touch()
        return name


def lasting_layers():
    """Those that are fetched, and do not change with Sloth's code. The first is the system."""
    packages = [*_OF_THE_BASE_IMAGE, *_stated(r"--no-install-recommends ([^\\]+)").split()]
    return [
        Layer(unpacked("the system of Sloth's image", packages, whole_system=True)),
        Layer(_bundle(), "/opt/sloth/share/sloth"),
        Layer(_dependencies(), PACKAGES_DIR),
    ]


def _dependencies():
    needed = tomllib.loads((_CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    # pip judges a package's conditions by this Python. In Debian's older one, Redis's client needs this too.
    needed.append("async-timeout")
    constraints = _CHECKOUT / "constraints.txt"

    def build(fetch):
        for_the_image = [
            f"--python-version={_PYTHON}",
            "--only-binary=:all:",
            f"--target={fetch.scratch / 'all'}",
        ]
        fetch.run([*_PIP, *for_the_image, f"--constraint={constraints}", *needed])
        return fetch.scratch / "all"

    name = f"sloth-dependencies-{_digest(needed, constraints.read_bytes())}"
    return Cache(CACHE_DIR).entry(name, "the packages of Sloth's image", build)


def _bundle():
    script, names = _DOCKERFILE.with_name("bundle.py"), _stated(r'^ARG BUNDLE="(.*)"').split()

    def build(fetch):
        command = [sys.executable, str(script), f"--into={fetch.scratch / 'bundle'}", *names]
        fetch.run(command, {"PYTHONPATH": str(_CHECKOUT)})
        return fetch.scratch / "bundle"

    table = (_CHECKOUT / "sloth/connectors/table.py").read_bytes()
    name = f"sloth-bundle-{_digest(names, script.read_bytes(), table)}"
    return Cache(CACHE_DIR).entry(name, "what Sloth's image bundles", build)


def _wheel(folder):
    _run(sys.executable, "-m", "hatchling", "build", "--target=wheel", "--no-hooks", f"--directory={folder}")
    return next(folder.glob("*.whl"))


def _system_files(root, system):
    """The user, the virtual environment, and what the packages' scripts would have made."""
    for folder in ("etc", "tmp", "usr/bin", "opt/sloth/bin", "var/lib/sloth", "var/cache/sloth", "srv/sloth"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)
    user = _stated(r"useradd --uid ([0-9]+)")
    (root / "etc/passwd").write_text(
        f"root:x:0:0::/root:/bin/sh\nsloth:x:{user}:{user}::/var/lib/sloth:/bin/sh\n"
    )
    (root / "etc/group").write_text(f"root:x:0:\nsloth:x:{user}:\n")
    (root / "etc/nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
    [javac] = system.glob("usr/lib/jvm/java-17-*/bin/javac")
    for program in (javac, javac.with_name("java"), system / "usr/share/maven/bin/mvn"):
        (root / "usr/bin" / program.name).symlink_to("/" / program.relative_to(system))
    _write_library_cache(root, system)
    (root / "opt/sloth/pyvenv.cfg").write_text("home = /usr/bin\ninclude-system-site-packages = false\n")
    (root / "opt/sloth/bin/python").symlink_to(f"/usr/bin/python{_PYTHON}")
    (command := root / "opt/sloth/bin/sloth").write_text(
        "#!/opt/sloth/bin/python\nfrom sloth.cli import main\nmain()\n"
    )
    command.chmod(0o755)
    return root


def _write_library_cache(root, system):
    """Python finds libseccomp through it. `ldconfig` writes within the root that it reads, so it is given a copy."""
    libraries = Path("usr/lib", sysconfig.get_config_var("MULTIARCH"))
    copy = root.with_name("libraries")
    shutil.copytree(system / libraries, copy / libraries, symlinks=True)
    _run(system / "sbin/ldconfig", "-X", "-r", copy, "-C", "/ld.so.cache", "/" / libraries)
    shutil.copy(copy / "ld.so.cache", root / "etc")


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _run(*command):
    done = subprocess.run(command, cwd=_CHECKOUT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{done.stdout}{done.stderr}"
