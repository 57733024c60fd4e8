# SPDX-License-Identifier: Apache-2.0
"""The checker as its user meets it: it passes the package, and catches each fault that is planted beside it."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests import commands
from tests.histories import catches, checker, steps

pytestmark = [
    pytest.mark.convergence,
    pytest.mark.without_a_broker,
    pytest.mark.needs("keep_group_ports", "same_stack_names", "true_dry_run"),
]
PLANTS = commands.REPOSITORY / "tests/histories/plants"
IN_CI = ("drops_new_user_data", "leaks_a_port_in_a_failure")


def run(*arguments):
    command = [sys.executable, "-m", "tests.histories", "--jobs", "1", *map(str, arguments)]
    result = subprocess.run(command, cwd=commands.REPOSITORY, capture_output=True, text=True, env=os.environ)
    print(result.stdout, result.stderr)
    return result


def services_for(seed):
    return [getattr(pytest.mark, service) for service in checker.services_for(steps.generate(seed))]


def faults():
    for path in sorted(PLANTS.glob("*.py")):
        seed, invariant = catches.PLANTED[path.stem]
        marks = services_for(seed) + [pytest.mark.quick] * (path.stem in IN_CI)
        yield pytest.param(["--plant", path], seed, invariant, id=path.stem, marks=marks)
    for name, (seed, invariant) in catches.SWITCHED_OFF.items():
        marks = [*services_for(seed), pytest.mark.needs(name), pytest.mark.if_needed(name)]
        yield pytest.param(["--without", name], seed, invariant, id=f"without_{name}", marks=marks)


@pytest.mark.planted
@pytest.mark.parametrize("fault, seed, invariant", list(faults()))
def test_a_planted_fault_is_caught(fault, seed, invariant):
    result = run("--seeds", seed, *fault, "--no-shrink")
    assert result.returncode == 1 and re.search(rf"^    invariant {invariant} at step", result.stdout, re.MULTILINE)


@pytest.mark.quick
def test_the_package_holds_through_a_killed_engine_and_an_outage():
    result = run("--first", 3, "--count", 1, "--verbose")
    assert result.returncode == 0 and "KILLED" in result.stdout and "503" in result.stdout


def test_a_run_stops_at_its_first_violation_and_prints_a_smaller_history_that_replays():
    result = run("--first", 3, "--count", 50, "--plant", PLANTS / "opens_one_more_port.py")
    assert result.returncode == 1 and "breaks invariant 2" in result.stdout and "seed 4" not in result.stderr
    assert "\n    top: firewall\n" in result.stdout and "\n    step 1: " not in result.stdout
    (command,) = [line for line in result.stdout.splitlines() if line.startswith("python3 tools/run.py")]
    words = shlex.split(command)
    assert run(*words[words.index("--") + 1 :]).returncode == 1


def test_a_plant_that_does_not_load_is_no_pass(tmp_path):
    (tmp_path / "empty.py").touch()
    result = run("--count", 1, "--plant", tmp_path / "empty.py")
    assert result.returncode == 2 and "must define FIX" in result.stderr and "Traceback" not in result.stderr
