"""Which commands there are, and how little of Sloth each one loads."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

import sloth.client.commands
from sloth.cli import app
from sloth.client.commands.contents import CONTENTS
from tests.support.scripted_server import job, page

ENTRIES = {name: entry for entries in CONTENTS.values() for name, entry in entries.items()}
TELLS_ITS_MODULES = """
import atexit, sys
atexit.register(lambda: print(*(name for name, module in sys.modules.items() if module), file=sys.stderr))
from sloth.cli import main
main()
"""
HEAVY = r"(sqlalchemy|fastapi|celery|yaml|pygments|rich\.console|sloth\.(server|drivers|features|flink))\b"


def commands(group=None, words=""):
    group = group or get_command(app)
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, f"{name} ")
        else:
            yield words + name, command


def run(*words):
    """What the command prints, and the modules that it has loaded by its end."""
    done = subprocess.run(
        [sys.executable, "-c", TELLS_ITS_MODULES, *words], capture_output=True, text=True, check=True
    )
    return done.stdout, set(done.stderr.split())


def inside(package, modules):
    return {name.removeprefix(package) for name in modules if name.startswith(package)}


def test_the_contents_lead_to_every_command_that_is_declared():
    declared = {
        words: file.stem
        for file in Path(sloth.client.commands.__file__).parent.glob("*.py")
        for words in re.findall(r'^@command\("([^"]+)"', file.read_text("utf-8"), re.M)
    }
    assert {"run", "job stop", "alert-channel set"} <= declared.keys() <= dict(commands()).keys()
    for words, module in declared.items():
        assert module in ENTRIES[words.split()[0]].modules.split(), words


def test_every_command_explains_itself_and_a_clients_takes_project_and_json():
    for words, command in commands():
        for text in (command.help, *(each.help for each in command.params)):
            assert re.fullmatch(r"[A-Za-z].*\.", text.strip(), re.S), (words, text)
        if ENTRIES[words.split()[0]].modules:
            assert {"--project", "--json"} <= {name for each in command.params for name in each.opts}, words


@pytest.mark.parametrize(
    ("words", "heading", "first"), [([], "Develop SQL", "sql"), (["job"], "Start and stop", "start")]
)
def test_help_puts_the_commands_under_headings_and_loads_no_model(words, heading, first):
    printed, modules = run(*words, "--help")
    assert f"\n{heading}:\n  {first} " in printed
    assert not {"httpx", "sloth.api.base"} & modules


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert "Did you mean 'list'" in cli("job", "lst", exits=2).stderr


def test_listing_jobs_loads_only_its_own_command_and_models(server):
    server.will(page([job()]))
    printed, modules = run("job", "list")
    assert printed.splitlines()[1].split()[:2] == ["orders", "created"]
    assert [name for name in modules if re.match(HEAVY, name)] == []
    assert inside("sloth.api.", modules) == {"base", "jobs", "upgrades"}
    shared = {"root", "contents", "session", "options", "output"}
    assert inside("sloth.client.commands.", modules) - shared == {"jobs"}
