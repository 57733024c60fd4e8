# SPDX-License-Identifier: Apache-2.0
"""The checker as its user meets it: it passes the package, and catches each fault that is planted beside it."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests import commands
from tests.histories import checker, steps

pytestmark = [
    pytest.mark.convergence,
    pytest.mark.without_a_broker,
    pytest.mark.needs("keep_group_ports", "same_stack_names", "true_dry_run"),
]
PLANTS = commands.REPOSITORY / "tests/histories/plants"
# For each planted fault: one of the seeds 1 to 40 that catches it, and the invariant that it breaks there.
CAUGHT = {
    "deletes_a_hand_made_port": (9, 3),
    "deletes_a_server_in_a_failure": (7, 3),
    "deletes_servers_at_a_signal": (26, 8),
    "drops_a_new_flavor": (2, 2),
    "drops_a_new_size": (34, 2),
    "drops_a_new_weight": (27, 2),
    "drops_new_subports": (30, 2),
    "drops_new_user_data": (2, 2),
    "duplicates_a_server_in_a_rollback": (14, 4),
    "fails_every_later_update": (3, 5),
    "hangs_instead_of_failing": (40, 1),
    "hides_a_replacement_from_a_dry_run": (34, 7),
    "ignores_retain": (39, 3),
    "keeps_an_old_route": (15, 2),
    "leaks_a_port_in_a_failure": (40, 4),
    "leaves_a_stack_undeletable": (3, 6),
    "leaves_a_trust_behind": (1, 6),
    "logs_an_error": (3, 1),
    "misplaces_a_floating_ip": (25, 2),
    "opens_one_more_port": (3, 2),
    "renumbers_a_port": (3, 3),
    "replaces_a_volume_to_grow_it": (34, 3),
    "replaces_servers_in_a_retry": (7, 3),
    "replaces_servers_on_kept_ports": (31, 3),
    "scales_twice_as_far": (36, 2),
    "swallows_an_outage": (3, 2),
    "writes_in_a_dry_run": (3, 7),
}
IN_CI = ("drops_new_user_data", "leaks_a_port_in_a_failure")


def run(*arguments):
    command = [sys.executable, "-m", "tests.histories", "--jobs", "1", *map(str, arguments)]
    result = subprocess.run(command, cwd=commands.REPOSITORY, capture_output=True, text=True, env=os.environ)
    print(result.stdout, result.stderr)
    return result


def plants():
    for path in sorted(PLANTS.glob("*.py")):
        seed, _ = CAUGHT[path.stem]
        marks = [getattr(pytest.mark, service) for service in checker.services_for(steps.generate(seed))]
        if path.stem == "replaces_servers_on_kept_ports":
            marks.append(pytest.mark.xfail(strict=True, reason="its seed does not show it as a breach of invariant 3"))
        yield pytest.param(path, id=path.stem, marks=marks + [pytest.mark.quick] * (path.stem in IN_CI))


@pytest.mark.planted
@pytest.mark.parametrize("plant", list(plants()))
def test_a_planted_fault_is_caught(plant):
    seed, invariant = CAUGHT[plant.stem]
    result = run("--first", seed, "--count", 1, "--plant", plant, "--no-shrink")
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
