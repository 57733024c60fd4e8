# SPDX-License-Identifier: Apache-2.0
"""What an operator and a tenant see, with the package installed from a wheel outside the checkout."""

import json
import re

import pytest

from heat_fixes.probes import templates as t
from tests import commands
from tests.cloud.heat import plugin_dir, register, running_heat
from tests.cloud.install import uv
from tests.functional import installs, support as s

THREE = ["group_template_version", "keep_group_ports", "same_stack_names"]
pytestmark = [pytest.mark.slow, pytest.mark.convergence, pytest.mark.needs(*THREE, "exact_groups", "true_dry_run")]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    directory = tmp_path_factory.mktemp("operator")
    installs.stock_heat_in(directory / "venv")
    uv("pip", "install", "--python", directory / "venv", installs.build(directory)["wheel"])
    return directory / "venv"


@pytest.fixture
def run(venv, tmp_path):
    return lambda *words, **variables: commands.run(venv / "bin/heat-fixes", *words, cwd=tmp_path, **variables)


def settings(venv, **options):
    return {"DEFAULT": {"plugin_dirs": plugin_dir(venv)}, "heat_fixes": options}


def bare_group(sandbox, networks, count=2, **properties):
    return s.create_group(sandbox, count, s.member(networks, with_server=False, floating=False, **properties))


def events(stack, prefix=""):
    found = stack.sandbox.heat("GET", stack.path + "/events", nested_depth=5)["events"]
    return [each for each in found if each["resource_status_reason"].startswith(prefix)]


def test_only_the_three_and_what_tenants_are_told_of_them(cloud, venv, run):
    with running_heat(cloud, settings(venv, only=", ".join(THREE)), prefix=venv) as heat:
        assert sorted(re.findall(r"heat_fixes \[-\] (\w+): active", heat.log())) == THREE
        assert run("verify", *THREE, **heat.variables("demo")).returncode == 0
        assert run("verify", "exact_groups", **heat.variables("demo")).returncode != 0
    config = ["--config-file", heat.config]
    assert "active (3)" in run("status", *config).stdout
    assert run("status", "--pin", *config).stdout == f"only = {', '.join(THREE)}\n"
    assert sorted(set(re.findall(r"\(`(\w+)`\)", run("changes", "--details", *config).stdout))) == THREE


def test_a_tenant_sees_a_repair_and_idle_updates_add_no_events(own_heat, venv, stock, networks):
    # Stock Heat strips this port, and then cannot make its replacement.
    damaged = bare_group(stock, networks, count=1, mac_address="fa:16:3e:00:27:03")
    s.fail_update(damaged)
    heat, sandbox = own_heat(settings(venv), prefix=venv, database="heat")
    damaged = s.through(sandbox, damaged).update()
    said = [each["resource_status_reason"] for each in events(damaged, "heat-fixes") if each["resource_name"] == "port"]
    assert all(each.startswith("heat-fixes (keep_group_ports): This resource ") for each in said)
    assert any("has the addresses of port" in each for each in said)
    assert any("DELETE events under its name" in each for each in said)

    stack = bare_group(sandbox, networks, count=3).update()
    told = events(stack, "heat-fixes (keep_group_ports)")
    assert [each["resource_status"] for each in told] == ["FIX_COMPLETE"] * 3
    everything = events(stack, "heat-fixes")
    stack.dry_run(nested=True)
    assert events(stack.update().update(), "heat-fixes") == everything
    assert {row["resource_status"] for row in stack.resources(s.PORT).values()} == {"CREATE_COMPLETE"}


def test_the_log_of_a_dry_run_counts_the_nested_stacks(own_heat, venv):
    def files(length):
        return s.member_file({"secret": t.resource("OS::Heat::RandomString", length=length)})

    heat, sandbox = own_heat(settings(venv), prefix=venv)
    stack = sandbox.create(s.group_template(3), files=files(8))
    stack.dry_run(files=files(9), nested=True)
    assert s.logged(heat, stack, " 3 replaced, ")


def test_removal_in_the_order_that_scan_gives(own_heat, venv, run, networks, tmp_path):
    (tmp_path / "heat.conf").write_text(f"[DEFAULT]\nplugin_dirs = {tmp_path}/plugins\n")
    assert "Would write" in run("enable", "--dry-run", "--config-file", "heat.conf").stdout
    assert not (tmp_path / "plugins").exists()
    run("enable", "--config-file", "heat.conf")
    heat, sandbox = own_heat({"DEFAULT": {"plugin_dirs": tmp_path / "plugins"}}, prefix=venv)
    config = ["--config-file", heat.config]
    stack = bare_group(sandbox, networks)
    ports = stack.ids(s.PORT)

    disabled = run("disable", *config)
    assert disabled.returncode == 0 and "2 on keep_group_ports" in disabled.stderr
    assert "Before you remove keep_group_ports: Set replacement_policy: AUTO" in disabled.stdout
    run("enable", *config)
    report = " ".join(run("scan", "--removal", *config).stdout.split())
    assert "Before removal: Set replacement_policy: AUTO" in report and "while every engine still has it" in report
    by_name = run("scan", "--project", "demo", "--finding", "damaged", "--exit-code", *config)
    assert by_name.returncode == 2 and "openstack project show -f value -c id demo" in by_name.stderr
    assert run("scan", "--project", sandbox.access.project_id.upper(), "--exit-code", *config).returncode == 1

    stack.update(files=s.member_file(s.member(networks, with_server=False, floating=False, replacement_policy="AUTO")))
    disabled = run("disable", *config)
    assert "No stack in Heat's database depends on a fix" in disabled.stdout and not disabled.stderr
    heat.kill_and_restart()
    assert ports.items() <= stack.update(parameters={"count": 3}).ids(s.PORT).items()


def test_enable_without_heat_conf_says_what_it_assumes(venv, tmp_path):
    # This machine may have a heat.conf in /etc/heat, and no option keeps oslo.config from looking there.
    script = (
        "import runpy\n"
        "from oslo_config import cfg\n"
        "cfg.find_config_files = cfg.find_config_dirs = lambda *args, **kwargs: []\n"
        "runpy.run_module('heat_fixes', run_name='__main__')\n"
    )
    result = commands.run(venv / "bin/python", "-c", script, "enable", "--dry-run", cwd=tmp_path)
    assert "Assuming that the engines use Heat's default plugin_dirs: /usr/lib64/heat," in result.stdout
    assert "Wrote" not in result.stdout


def test_verify_shows_its_progress_and_does_not_blame_a_slow_deletion(heat, alone, run, tmp_path):
    (tmp_path / "slow.py").write_text(
        "from heat_fixes import Fix\n"
        "from heat_fixes.probes import Probe, templates as t\n"
        "slow = t.resource('OS::Heat::TestResource', action_wait_secs={'delete': 120})\n"
        "PROBES = [Probe('wait', lambda sandbox: sandbox.create(t.hot(slow=slow)).name)]\n"
        "FIX = Fix('Made up.', probes='slow:PROBES')\n"
    )
    register("slow", "slow = slow:FIX", tmp_path)
    result = run("verify", "slow", "--timeout", "30", PYTHONPATH=tmp_path, **heat.variables(alone.access.username))
    assert "Started slow: wait" in result.stderr and "Still running slow: wait; 1 left" in result.stderr
    assert "Heat is still deleting the stack" in result.stderr and "Could not delete" not in result.stderr
    s.eventually(lambda: not alone.heat("GET", "/stacks")["stacks"])


@pytest.mark.fleet
def test_engines_tells_three_engines_apart(cloud, venv, run, tmp_path):
    def engines(heat):
        result = run("engines", "--json", "--config-file", heat.config)
        return result.returncode, json.loads(result.stdout)["engines"]

    (tmp_path / "saboteur.py").write_text(
        "from heat_fixes import FixLog\n"
        "from heat.common import context\n"
        "with FixLog('made_up').guard(context.get_admin_context()): 1 / 0\n"
    )
    stumbling = settings(venv, only=", ".join(THREE))
    stumbling["DEFAULT"]["plugin_dirs"] += f",{tmp_path}"
    with running_heat(cloud, settings(venv), {}, stumbling, prefix=venv) as heat:
        code, listed = engines(heat)
        stock, few, full = sorted(listed, key=lambda each: len(each["fixes"]))
        assert code == 1 and (stock["version"], stock["errors"]) == ("stock", None)
        assert (few["fixes"], few["errors"], full["errors"]) == (THREE, 1, 0)
        assert f"heat-fixes {full['version']}\n" == run("--version").stdout and all(each["host"] for each in listed)
        table = run("engines", "--config-file", heat.config)
        print(table.stdout)
        assert table.returncode == 1 and "| stock " in table.stdout and "The engines differ" in table.stdout
        stock_log = (cloud.directory / f"{heat.name}-engine1.log").read_text()
        assert " ERROR " not in stock_log and "Traceback" not in stock_log


@pytest.mark.fleet
def test_engines_counts_the_interventions_of_each_fix(own_heat, venv, run, networks):
    heat, sandbox = own_heat(settings(venv), settings(venv), prefix=venv)
    bare_group(sandbox, networks, count=3).update()
    listed = json.loads(run("engines", "--json", "--config-file", heat.config).stdout)["engines"]
    assert sum(each["interventions"].get("keep_group_ports", 0) for each in listed) == 3
    assert re.search(r"\| keep_group_ports +\| 3 ", run("engines", "--strict", "--config-file", heat.config).stdout)


@pytest.mark.fleet
def test_engines_that_agree_and_then_do_not_answer(cloud, venv, run, tmp_path):
    with running_heat(cloud, settings(venv), settings(venv), prefix=venv) as heat:
        assert run("engines", "--config-file", heat.config).returncode == 0
        (tmp_path / "more.conf").write_text("[DEFAULT]\ntransport_url = rabbit://heat:hunter2@127.0.0.1:1/")
        cut_off = run("engines", "--config-file", heat.config, "--config-file", "more.conf")
        assert cut_off.returncode == 2 and "2 of 2 engines did not answer" in commands.error_line(cut_off)
        heat.kill_and_restart()
        restarted = run("engines", "--config-file", heat.config)
        assert restarted.returncode == 2 and restarted.stdout.count("no answer") == 2
