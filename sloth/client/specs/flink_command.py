"""Splits a `flink run` command line as Flink's own parser does, for releases old and new.

Options end at the first word that is not one. That word is the jar, and all after it belongs to the program.
"""

import shlex
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sloth.client.errors import InvalidInput

# By short name: the long one.
_WITH_VALUE = {
    "a": "arguments",
    "c": "class",
    "C": "classpath",
    "cm": "claimMode",
    "e": "executor",
    "j": "jarfile",
    "m": "jobmanager",
    "p": "parallelism",
    "py": "python",
    "pyarch": "pyArchives",
    "pyclientexec": "pyClientExecutable",
    "pyexec": "pyExecutable",
    "pyfs": "pyFiles",
    "pym": "pyModule",
    "pypath": "pyPythonPath",
    "pyreq": "pyRequirements",
    "rm": "restoreMode",
    "s": "fromSavepoint",
    "t": "target",
    "yat": "yarnapplicationType",
    "yid": "yarnapplicationId",
    "yj": "yarnjar",
    "yjm": "yarnjobManagerMemory",
    "yn": "yarncontainer",
    "ynl": "yarnnodeLabel",
    "ynm": "yarnname",
    "yqu": "yarnqueue",
    "ys": "yarnslots",
    "yt": "yarnship",
    "ytm": "yarntaskManagerMemory",
    "yz": "yarnzookeeperNamespace",
    "z": "zookeeperNamespace",
}
_SWITCHES = {
    "d": "detached",
    "n": "allowNonRestoredState",
    "q": "sysoutLogging",
    "sae": "shutdownOnAttachedExit",
    "v": "verbose",
    "yd": "yarndetached",
    "yq": "yarnquery",
    "yst": "yarnstreaming",
}
# Flink takes either name after one dash or two.
_SHORT_NAMES = {name: short for short, long in (_WITH_VALUE | _SWITCHES).items() for name in (short, long)}
_ACTIONS = ("run", "run-application")


@dataclass
class FlinkCommand:
    prefix: list[str]
    """What stands before `flink`: variables, `sudo` and the like."""
    flags: list[tuple[str, str]] = field(default_factory=list)
    """Short name and value, in order. A switch has the value `true`."""
    properties: dict[str, str] = field(default_factory=dict)
    jar: str | None = None
    arguments: list[str] = field(default_factory=list)

    def values(self, flag: str) -> list[str]:
        return [value for name, value in self.flags if name == flag]


def parse_flink_command(line: Sequence[str]) -> FlinkCommand:
    words = _split(line[0]) if len(line) == 1 else list(line)
    action = next((at for at, word in enumerate(words) if word in _ACTIONS), None)
    if action is None or (action and not PurePosixPath(words[action - 1]).name.startswith("flink")):
        raise InvalidInput(
            "Give a `flink run` or `flink run-application` command (sloth import -- flink run ...), or a "
            "FlinkDeployment with -f FILE."
        )
    command = FlinkCommand(prefix=words[: max(0, action - 1)])
    rest = deque(words[action + 1 :])
    while rest and rest[0].startswith("-") and rest[0] != "--":
        if not _take_option(command, rest):
            if command.values("j") or command.values("py") or command.values("pym"):
                break
            raise InvalidInput(
                f"`flink run` has no option {rest[0].partition('=')[0]}. Correct or remove it."
            )
    if rest and rest[0] == "--":
        rest.popleft()
    jars = command.values("j")
    command.jar = jars[0] if jars else rest.popleft() if rest else None
    command.arguments = command.values("a") or list(rest)
    return command


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line.replace("\\\r\n", "").replace("\\\n", ""))
    except ValueError as error:
        raise InvalidInput(f"The command line cannot be split into words: {error}.") from None


def _take_option(command: FlinkCommand, rest: deque[str]) -> bool:
    word = rest[0]
    name, equals, attached = word.lstrip("-").partition("=")
    if word.startswith(("-D", "-yD")):
        rest.popleft()
        _take_property(command, word, rest)
    elif (flag := _SHORT_NAMES.get(name)) in _SWITCHES and not equals:
        rest.popleft()
        command.flags.append((str(flag), "true"))
    elif flag in _WITH_VALUE:
        rest.popleft()
        command.flags.append((flag, attached if equals else _value(word, rest)))
        while flag == "a" and rest and not _is_option(rest[0]):
            command.flags.append((flag, rest.popleft()))
    elif (flag := name.rstrip("0123456789")) in ("p", "ys", "yn", "yjm", "ytm") and not equals:
        rest.popleft()
        command.flags.append((flag, name.removeprefix(flag)))
    else:
        return False
    return True


def _take_property(command: FlinkCommand, word: str, rest: deque[str]) -> None:
    attached = word.partition("D")[2].removeprefix("=")
    key, equals, value = (attached or _value(word, rest)).partition("=")
    if not equals:
        value = "true" if attached or not rest or _is_option(rest[0]) else rest.popleft()
    if not key.strip():
        raise InvalidInput(f"{word.partition('=')[0]} needs KEY=VALUE.")
    command.properties[key.strip()] = value


def _value(option: str, rest: deque[str]) -> str:
    if not rest or _is_option(rest[0]):
        raise InvalidInput(f"{option} needs a value.")
    return rest.popleft()


def _is_option(word: str) -> bool:
    known = word.lstrip("-").partition("=")[0] in _SHORT_NAMES
    return word.startswith(("-D", "-yD")) or (word.startswith("-") and known)
