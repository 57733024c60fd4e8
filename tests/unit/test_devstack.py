# SPDX-License-Identifier: Apache-2.0
"""The DevStack plugin's phases, and the files that Zuul and DevStack read."""

import re

import pytest
import yaml

from heat_fixes.cli.plugin_dir import PLUGIN_DIR
from tests import commands
from tests.devstack import BEFORE_THE_ENGINE, run_phases

DEFAULT_DIRS = "/usr/lib64/heat,/usr/lib/heat,/usr/local/lib/heat,/usr/local/lib64/heat"
SWITCHES = {
    "HEAT_FIXES_SHOUT": "False",
    "HEAT_FIXES_SENTRY": "True",
    "PYTHONPATH": commands.REPOSITORY / "tests/made_up",
}


def plugin_dirs(site):
    (value,) = re.findall(r"^plugin_dirs *= *(.*)$", site.config.read_text(), re.MULTILINE)
    return value


@pytest.mark.parametrize(
    "line, kept", [("", DEFAULT_DIRS), ("plugin_dirs =", DEFAULT_DIRS), ('plugin_dirs = "/a , /b"', "/a,/b")]
)
def test_it_appends_to_plugin_dirs_once(site, line, kept):
    site.config.write_text(f"[DEFAULT]\n{line}\n")
    result = run_phases(site.config, *BEFORE_THE_ENGINE, **SWITCHES)
    assert result.stdout.startswith("setup_develop /opt/stack/heat-fixes\n") and result.stdout.endswith("goes on\n")
    assert plugin_dirs(site) == f"{kept},{PLUGIN_DIR}"
    first = site.config.read_text()
    assert "shout = False" in first and "sentry = True" in first and "dir = " not in first
    assert run_phases(site.config, *BEFORE_THE_ENGINE, **SWITCHES).returncode == 0
    assert site.config.read_text() == first


def test_only_may_leave_a_security_fix_off(site):
    site.configure(enabled=False)
    result = run_phases(site.config, *BEFORE_THE_ENGINE, "stack extra", PYTHONPATH=site.path, HEAT_FIXES_ONLY="shout")
    assert "would not load" not in result.stderr and "the running heat-engine" in result.stderr  # the check after it
    assert "security bug" in " ".join(result.stdout.replace("|", "").split())
    assert "only = shout" in site.config.read_text()


def test_the_default_list_is_heats(registry):
    from oslo_config import cfg

    assert cfg.CONF._get_opt_info("plugin_dirs")["opt"].default == DEFAULT_DIRS.split(",")


@pytest.mark.parametrize(
    "phase, variables, message",
    [
        ("stack post-config", {"DEVSTACK_PLUGINS": ",heat-fixes,octavia,heat"}, "after 'enable_plugin heat'"),
        ("stack post-config", {"HEAT_FIX_SHOUT": "True"}, "HEAT_FIX_SHOUT is ignored"),
        ("stack extra", {}, "plugin_dirs was overwritten"),
    ],
)
def test_it_dies_rather_than_run_a_job_without_the_fixes(site, phase, variables, message):
    site.configure(enabled=False)
    result = run_phases(site.config, phase, **variables)
    assert result.returncode == 1 and message in result.stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("shout = flase", "would not load"),
        ("shoot = true", "would not load"),
        ("only = shoot", "would not load"),
        ("projects = demo", "would not load"),
        ("shout = false", "the running heat-engine does not have"),  # none runs here
    ],
)
def test_it_dies_of_what_local_conf_has_merged_in_last(site, line, message):
    site.configure(f"[heat_fixes]\n{line}")
    result = run_phases(site.config, "stack extra", PYTHONPATH=site.path)
    assert result.returncode == 1 and message in result.stderr


def test_with_a_shared_venv_the_command_is_on_the_path_until_it_is_cleaned(site, tmp_path):
    result = run_phases(site.config, "stack install", "clean", GLOBAL_VENV="True", DEVSTACK_VENV=tmp_path)
    assert result.stdout.splitlines()[1:-1] == [
        f"sudo ln -sf {tmp_path}/bin/heat-fixes /usr/local/bin",
        "sudo rm -f /usr/local/bin/heat-fixes",
        f"pip_uninstall heat-fixes from {tmp_path}",
    ]


def test_without_an_engine_it_does_nothing(site):
    before = site.config.read_text()
    assert run_phases(site.config, *BEFORE_THE_ENGINE, "clean", ENABLED_SERVICES="h-api").stdout == "stack.sh goes on\n"
    assert site.config.read_text() == before


def test_unstack_and_clean_after_heat_has_deleted_its_configuration(site):
    site.config.unlink()
    assert run_phases(site.config, "unstack", "clean").stdout == "pip_uninstall heat-fixes\nstack.sh goes on\n"


def test_what_devstack_and_zuul_look_for():
    root = commands.REPOSITORY
    assert re.findall(r"^name.*", (root / "setup.cfg").read_text(), re.MULTILINE) == ["name = heat-fixes"]
    assert "\ndefine_plugin heat-fixes\nplugin_requires heat-fixes heat\n" in (root / "devstack/settings").read_text()
    job = yaml.safe_load((root / ".zuul.yaml").read_text())[0]["job"]
    task = yaml.safe_load((root / job["run"]).read_text())[-1]["tasks"][-1]
    assert task["vars"]["verify"][:2] == ["heat-fixes", "verify"]
    assert {"--strict", "--image", "--flavor"} <= set(task["vars"]["verify"])
    assert job["vars"]["devstack_plugins"]["heat-fixes"].endswith(" main")


def test_one_job_runs_heats_own_tests_with_the_plugin():
    *jobs, project = yaml.safe_load((commands.REPOSITORY / ".zuul.yaml").read_text())
    (job,) = [each["job"] for each in jobs if each["job"]["parent"] == "heat-functional" and "run" not in each["job"]]
    assert "heat-fixes" in job["vars"]["devstack_plugins"] and job["name"] in project["project"]["gate"]["jobs"]
