import os

import pytest

from sloth.base.errors import Refused
from sloth.kernel import local_folders


@pytest.fixture
def state(tmp_path):
    """A job of `mine` has replaced its run's folder with a link to a run of `theirs`."""
    (theirs := tmp_path / "users/theirs/jobs/j/run/checkpoints").mkdir(parents=True)
    (theirs / "_metadata").touch()
    (own := tmp_path / "users/mine/jobs/j").mkdir(parents=True)
    (own / "run").symlink_to(theirs.parent)
    return tmp_path


def test_nothing_is_removed_or_made_through_a_link_that_a_job_has_left(state):
    run = state / "users/mine/jobs/j/run"
    with pytest.raises(Refused, match="run is a link"):
        local_folders.remove(run / "checkpoints", "mine")
    with pytest.raises(Refused, match="run is a link"), local_folders.opened(run / "new", "mine", make=True):
        pass

    local_folders.remove(run, "mine")

    assert not os.path.lexists(run)
    assert [path.name for path in (state / "users/theirs/jobs/j/run").rglob("*")] == [
        "checkpoints",
        "_metadata",
    ]


def test_links_that_an_operator_has_made_above_a_users_folders_are_followed(state, tmp_path_factory):
    (linked := tmp_path_factory.mktemp("elsewhere") / "state").symlink_to(state)

    local_folders.remove(linked / "users/theirs/jobs/j", "theirs")
    local_folders.remove(linked / "users/theirs/jobs/absent/run", "theirs")

    assert not list((state / "users/theirs/jobs").iterdir())
