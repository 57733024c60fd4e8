"""Other ways to run the engine: switched off, legacy, a mixed fleet, and with a fix that stumbles."""

import pytest

from heat_fixes import discovery
from heat_fixes.probes import Sandbox, group_template_version, runner
from heat_fixes.probes import templates as t
from heat_fixes.probes.keep_group_ports import addresses
from tests import devstack
from tests.cloud.heat import plugin_dir, running_heat, with_package
from tests.functional import support as s
from tests.functional.test_names import named_port, network_of_port
from tests.functional.test_probes import probes_of


def results(heat, names):
    """Return the result of each fix's first probe."""
    return {name: runner.run_one(name, probes_of(name)[0], Sandbox(heat.connect())).result for name in names}


@pytest.mark.slow
@pytest.mark.convergence
@pytest.mark.parametrize("alone", discovery.installed())
def test_each_fix_works_alone_and_its_neighbour_is_off(own_heat, alone):
    names = list(discovery.installed())
    neighbour = names[names.index(alone) - 1]
    heat, _ = own_heat(with_package(**{name: name == alone for name in names}))
    assert results(heat, [alone, neighbour]) == {alone: runner.HOLDS, neighbour: runner.FAILS}


@pytest.mark.quick
def test_the_legacy_engine(own_heat, networks):
    heat, sandbox = own_heat(with_package({"convergence_engine": False}))
    stack = s.create_group(sandbox, 1, s.member(networks, with_server=False))
    before = addresses(stack)
    assert before.items() < addresses(stack.update(parameters={"count": 2})).items()
    assert stack.nested("group").template()["heat_template_version"] == "2015-04-30"
    assert runner.run_one("", group_template_version.PROBES[0], Sandbox(heat.connect())).result == runner.SKIPPED

    named = sandbox.create(named_port(Sandbox.unique("net")))
    ids = named.ids()
    assert (
        named.update(parameters={"name": Sandbox.unique("net")}).ids() == ids and network_of_port(named) == ids["net"]
    )


def test_an_error_in_a_fix_is_logged_and_destroys_nothing(cloud, networks, tmp_path):
    (tmp_path / "saboteur.py").write_text(
        "from heat_fixes.helpers import groups, references\n"
        "from heat_fixes.fixes import group_template_version\n"
        "def fail(*args): raise RuntimeError('hunter' + '2')\n"
        "groups.owners = references.raw_properties = group_template_version.parses_alike = fail\n"
    )
    settings = with_package({"plugin_dirs": f"{plugin_dir()},{tmp_path}"}, fast_resize=True)
    with running_heat(cloud, settings) as heat:
        sandbox = Sandbox(heat.connect())
        stack = s.create_group(sandbox, 1, s.member(networks, with_server=False, floating=False))
        before = stack.ids(s.PORT)
        assert s.listed(stack.dry_run(nested=True))["group"] == "updated"
        assert before.items() < stack.update(parameters={"count": 2}).ids(s.PORT).items()
        assert sandbox.clean_up() == []
    for fix in ("keep_group_ports", "same_stack_names", "network_order", "true_dry_run"):
        assert any(fix in line and "after RuntimeError" in line for line in heat.log().splitlines())
    assert "hunter2" not in heat.log()


@pytest.mark.fleet
def test_a_mixed_fleet(own_heat, networks):
    """What works on stock Heat works whichever engine takes each step. The fixes hold only some of the time."""
    _, sandbox = own_heat(with_package(fast_resize=True), {}, with_package(fast_resize=True))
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
    assert kept[-1] < 8, "the engine without the package replaces the ports that it is handed"


@pytest.mark.quick
def test_an_engine_starts_from_the_heat_conf_that_devstack_leaves(own_heat):
    def stack_sh(heat_conf):
        assert devstack.run_phases(heat_conf, *devstack.STACK, HEAT_FIXES_TRUE_DRY_RUN="False").returncode == 0

    heat, _ = own_heat({}, edit=stack_sh)
    assert results(heat, ["same_stack_names", "true_dry_run"]) == {
        "same_stack_names": runner.HOLDS,
        "true_dry_run": runner.FAILS,
    }
