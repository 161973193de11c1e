"""A user's program against each release, with the files that the release stored."""

import json
import subprocess
import sys

import pytest

from tests.helpers import DATA

RELEASES = sorted((DATA.parent / "released").glob("v*"))


def assert_agrees(found, expected, place):
    """Keys may be added."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{place}: {key} is gone"
            assert_agrees(found[key], value, f"{place}/{key}")
    elif isinstance(expected, list):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_agrees(*pair, f"{place}/{index}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4), place
    else:
        assert found == expected, place


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_released_program_gets_the_same_answers(release):
    done = subprocess.run([sys.executable, release / "program.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = json.loads((release / "expected.json").read_text())
    assert_agrees(json.loads(done.stdout), expected, release.name)
