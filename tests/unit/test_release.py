# SPDX-License-Identifier: Apache-2.0
"""`tools/run.py release`, with scripts in the place of git and of the suites, which take hours."""

import os
import re
import shutil
import sys

import pytest

from tests import commands

GIT = """#!/bin/sh
case $3 in
    status) cat "$2/changes" ;;
    rev-parse) cat "$2/commit" ;;
esac
"""
# A file named like a suite has what that suite does.
TOX = """#!/bin/sh
if [ "$3" = cloud ]; then
    echo "export EMBEDDED_CLOUD=cloud-$$"
    exec sleep 600
fi
echo "$3 $SHARED_CLOUD" >>runs
if [ -e "$3" ]; then . "./$3"; fi
"""


@pytest.fixture
def checkout(tmp_path):
    (tmp_path / "tools").mkdir()
    shutil.copy(commands.REPOSITORY / "tools/release.py", tmp_path / "tools")
    for name, text in {"git": GIT, "tox": TOX, "changes": "", "commit": "aaaaaaa", "runs": ""}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    return tmp_path


def release(checkout, *arguments):
    """Return the process's result, the table's, and the cloud of each suite that was started."""
    (checkout / "runs").write_text("")
    program = "import sys, release; sys.exit(release.main(sys.argv[1:]))"
    path = f"{checkout}{os.pathsep}{os.environ['PATH']}"
    result = commands.run(sys.executable, "-c", program, *arguments, cwd=checkout / "tools", PATH=path, SHARED_CLOUD="")
    table = dict(re.findall(r"^\| (\S+) \| ([^|]+) \|", result.stdout, re.MULTILINE)[2:])
    return result, table, dict(line.split(" ") for line in (checkout / "runs").read_text().splitlines())


def test_it_runs_each_tox_environment_and_shares_the_clouds(checkout):
    result, table, runs = release(checkout, "--throwaway")
    assert result.returncode == 0 and set(table.values()) == {"passed"} and list(runs) == list(table)
    assert runs["thorough"] == runs["stock"] != runs["legacy"] == runs["legacy_histories"] != runs["fleet"] == ""

    sections = re.findall(
        r"^\[testenv:(\w*)\{?(.*?)\}?\]$", (commands.REPOSITORY / "tox.ini").read_text(), re.MULTILINE
    )
    environments = {start + name for start, names in sections for name in names.split(",")}
    # `thorough` and `stock` have all the tests of the last two.
    assert environments - table.keys() == {"cloud", "functional", "heat27"}


def test_a_suite_that_was_not_run_is_a_failure(checkout):
    result, table, runs = release(checkout)
    assert result.returncode == 1 and table["debian"] == "NOT RUN" and "debian" not in runs
    assert "--throwaway" in result.stderr


def test_a_failure_stops_no_other_suite_and_is_not_repeated_unasked(checkout):
    (checkout / "unit").write_text("exit 1")
    result, table, _ = release(checkout, "--throwaway")
    assert result.returncode == 1 and [name for name in table if table[name] != "passed"] == ["unit"]
    (checkout / "unit").unlink()
    assert release(checkout, "--throwaway")[1:] == (table, {})
    result, _, runs = release(checkout, "--only", "unit")
    assert result.returncode == 0 and list(runs) == ["unit"]


def test_it_goes_on_where_it_was_interrupted(checkout):
    (checkout / "outages").write_text("kill -TERM $PPID; exec sleep 600")
    result, table, _ = release(checkout, "--throwaway")
    assert result.returncode == 130 and (table["thorough"], table["outages"]) == ("passed", "NOT RUN")
    (checkout / "outages").unlink()
    result, _, runs = release(checkout, "--throwaway")
    assert result.returncode == 0 and next(iter(runs)) == "outages"


def test_a_result_counts_only_for_its_own_commit(checkout):
    release(checkout, "--throwaway")
    (checkout / "commit").write_text("bbbbbbb")
    result, table, runs = release(checkout, "--table")
    assert result.returncode == 1 and set(table.values()) == {"NOT RUN; passed on another commit"} and not runs


def test_no_result_counts_once_the_checkout_has_changed(checkout):
    (checkout / "types").write_text("echo ' M README.md' >changes")
    result, _, runs = release(checkout)
    assert result.returncode == 1 and "changed while types ran" in result.stderr and list(runs) == ["lint", "types"]
    result, _, runs = release(checkout)
    assert result.returncode == 1 and "Commit them" in result.stderr and not runs
