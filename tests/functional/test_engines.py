# SPDX-License-Identifier: Apache-2.0
"""Other ways to run the engine: switched off, legacy, a mixed fleet, and with a fix that stumbles."""

import configparser
from concurrent.futures import ThreadPoolExecutor

import pytest

from heat_fixes.patching import discovery
from heat_fixes.probes import Sandbox, runner, templates as t
from heat_fixes.probes.wiring import addresses
from tests import devstack
from tests.cloud.heat import plugin_dir, running_heat, with_package
from tests.functional import support as s
from tests.functional.test_probes import fails_without_its_fix
from tests.probes import probes_of


def results(heat, names):
    """Return the result of each fix's first probe."""

    def result(name):
        probe = probes_of(name)[0]
        return runner.run_one(name, probe, heat.sandbox_for(probe)).result

    with ThreadPoolExecutor(3) as pool:
        return dict(zip(names, pool.map(result, names)))


def success_of(name):
    return runner.HOLDS if fails_without_its_fix(probes_of(name)[0]) else runner.UNPROVEN


def fails_when_off(name):
    """An engine says whether it needs a fix only if that is switched on, so the others cannot be told."""
    return discovery.installed()[name].default and fails_without_its_fix(probes_of(name)[0])


@pytest.mark.slow
@pytest.mark.convergence
@pytest.mark.parametrize(
    "alone", [pytest.param(name, marks=pytest.mark.if_needed(name)) for name in discovery.installed()]
)
def test_each_fix_works_alone_and_its_neighbour_is_off(heat, own_heat, alone):
    names = [name for name in discovery.installed() if heat.needs(name)]
    on = [alone, *discovery.installed()[alone].needs]
    on += [name for name in names if discovery.installed()[name].security]  # to switch one off is an error
    before = names[names.index(alone) + 1 :] + names[: names.index(alone)]
    neighbour = [name for name in before if name not in on and fails_when_off(name)][-1]
    heat, _ = own_heat(with_package(**{name: name in on for name in names}))
    assert results(heat, [alone, neighbour]) == {alone: success_of(alone), neighbour: runner.FAILS}


def test_the_legacy_engine(own_heat):
    heat, _ = own_heat(with_package({"convergence_engine": False}))
    fixes = {name: fix for name, fix in discovery.installed().items() if fix.default}
    skipped = [name for name, fix in fixes.items() if fix.convergence_only or probes_of(name)[0].needs_convergence]
    expected = {name: runner.SKIPPED if name in skipped else success_of(name) for name in fixes}
    assert results(heat, list(fixes)) == expected


STUMBLING = "fast_resize group_template_version keep_group_ports network_order same_stack_names true_dry_run".split()


@pytest.mark.quick
@pytest.mark.convergence
@pytest.mark.needs(*STUMBLING)
def test_an_error_in_a_fix_is_logged_and_destroys_nothing(cloud, networks, tmp_path):
    (tmp_path / "saboteur.py").write_text(
        "from heat_fixes.heatlib import groups\n"
        "from heat_fixes.heatlib.templates import references\n"
        "from heat_fixes.fixes.groups import group_template_version\n"
        "def fail(*args): raise RuntimeError('hunter' + '2')\n"
        "groups.owners = references.raw_properties = group_template_version.parses_alike = fail\n"
    )
    settings = with_package({"plugin_dirs": f"{plugin_dir()},{tmp_path}"})
    with running_heat(cloud, settings) as heat:
        sandbox = Sandbox(heat.connect("demo"))
        stack = s.create_group(sandbox, 1, s.member(networks, with_server=False, floating=False))
        before = stack.ids(s.PORT)
        assert s.listed(stack.dry_run())["group"] == "updated"
        # Stock Heat's way would strip the port, so its update fails.
        assert "RuntimeError" in s.fail_update(stack, parameters={"count": 2})
        assert before.items() <= stack.ids(s.PORT).items()
        assert all(s.show_port(sandbox, port)["fixed_ips"] for port in before.values())
        assert stack.nested("group").template()["heat_template_version"] == "2015-04-30"
        assert sandbox.clean_up() == []
    for fix in STUMBLING:
        assert any(f"] {fix}: " in line and "after RuntimeError" in line for line in heat.swallowed_errors()), fix
    assert "hunter2" not in heat.log()


@pytest.mark.fleet
@pytest.mark.needs("keep_group_ports")
def test_a_mixed_fleet(own_heat, networks):
    """What works on stock Heat works whichever engine takes each step. The fixes hold only some of the time."""
    _, sandbox = own_heat(with_package(), {}, with_package())
    resources = {
        "group": t.group("member.yaml"),
        **t.private_network(),
        "port": t.neutron("Port", network=t.ref("net")),
    }
    files = s.member_file(s.member(networks, replacement_policy="AUTO"))
    stack = sandbox.create(t.hot(parameters={"count": 2}, **resources), files=files)
    before = addresses(stack)
    for count in (3, 4, 2):
        assert before.items() <= addresses(stack.update(parameters={"count": count})).items()

    exposed = s.create_group(sandbox, 8, s.member(networks, with_server=False, floating=False))
    old = exposed.ids(s.PORT).items()
    kept = [len(old & exposed.update().ids(s.PORT).items()) for _ in range(2)]
    assert kept[0] > 0, "the engines with the package keep the ports that they are handed"
    assert kept[-1] < 8, "the engine without the package replaces the ports that it is handed"


@pytest.mark.quick
def test_an_engine_starts_from_the_heat_conf_that_devstack_leaves(own_heat):
    off, on = [name for name, fix in discovery.installed().items() if fix.default][:2]

    def stack_sh(heat_conf):
        assert (
            devstack.run_phases(
                heat_conf, *devstack.BEFORE_THE_ENGINE, **{f"HEAT_FIXES_{off.upper()}": "False"}
            ).returncode
            == 0
        )

    heat, _ = own_heat({}, edit=stack_sh)
    assert f"{off}: switched off" in heat.log() and results(heat, [on]) == {on: success_of(on)}


@pytest.mark.fleet
def test_devstack_compares_the_running_engine_with_the_final_heat_conf(own_heat, tmp_path):
    heat, _ = own_heat(with_package())
    assert devstack.run_phases(heat.config, "stack extra").returncode == 0
    changed = tmp_path / "heat.conf"
    fix = next(name for name in discovery.installed() if f" {name}: active" in heat.log())
    config = configparser.RawConfigParser()
    config.read(heat.config)
    config.read_dict({"heat_fixes": {fix: "false"}})
    with changed.open("w") as file:
        config.write(file)
    assert "the running heat-engine does not have" in devstack.run_phases(changed, "stack extra").stderr
