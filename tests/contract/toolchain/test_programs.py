import subprocess

import pytest

from sloth.base.errors import Code, Refused
from sloth.toolchain import Toolchain
from sloth.toolchain.cache import Cache


def make_java(home, version, tools=("java", "javac")):
    (home / "bin").mkdir(parents=True)
    (home / "release").write_text(f'IMPLEMENTOR="Acme"\nJAVA_VERSION="{version}"\n')
    for tool in tools:
        (home / "bin" / tool).touch(mode=0o755)
    return home


def test_java_home_is_used_when_it_is_a_jdk_17(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(make_java(tmp_path / "my jdk", "17.0.9")))

    assert Toolchain(tmp_path / "cache").java_home() == tmp_path / "my jdk"


@pytest.mark.parametrize(("version", "tools"), [("21.0.2", ("java", "javac")), ("17.0.9", ("java",))])
def test_another_java_or_one_without_a_compiler_is_passed_over(tmp_path, monkeypatch, version, tools):
    monkeypatch.setenv("JAVA_HOME", str(make_java(tmp_path / "unfit", version, tools)))
    monkeypatch.setenv("PATH", str(make_java(tmp_path / "fit", "17") / "bin"))

    assert Toolchain(tmp_path / "cache").java_home() == tmp_path / "fit"


@pytest.mark.parametrize("coordinate", ["a:b", "a:b:1:jar:x", "a:b:<x/>", "a:../b:1", "a:b:${v}"])
def test_a_malformed_coordinate_is_refused(tmp_path, coordinate):
    with pytest.raises(Refused, match="GROUP:ARTIFACT:VERSION"):
        Toolchain(tmp_path).connector_jars([coordinate])


def test_the_jdk_has_a_compiler_of_version_17(toolchain):
    assert subprocess.check_output([toolchain.java_home() / "bin/javac", "-version"]).startswith(b"javac 17")


def test_jars_come_with_their_dependencies_after_them(toolchain):
    jars = toolchain.connector_jars(["org.apache.commons:commons-text:1.10.0"], with_dependencies=True)

    assert [jar.name for jar in jars] == ["commons-text-1.10.0.jar", "commons-lang3-3.12.0.jar"]


def test_a_jar_that_does_not_exist_is_named_in_one_line(toolchain):
    with pytest.raises(Refused, match=r"slf4j-simple:jar:0\.0\.0") as failure:
        toolchain.connector_jars(["org.slf4j:slf4j-simple:0.0.0"])

    assert failure.value.code is Code.DOWNLOAD_FAILED
    assert "\n" not in failure.value.detail


def test_a_bundled_entry_is_used_where_it_is_and_any_other_is_made_in_the_cache(tmp_path):
    (tmp_path / "image/there").mkdir(parents=True)
    cache = Cache(tmp_path / "cache", bundled=tmp_path / "image")

    places = [cache.entry(name, name, lambda fetch: fetch.scratch) for name in ("there", "missing")]

    assert places == [tmp_path / "image/there", tmp_path / "cache/missing"]
