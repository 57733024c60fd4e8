"""Loading, each time in a fresh process: nothing of ours can stop an engine."""

from heat_fixes import discovery

OWNERS = """
for name in ("OS::Neutron::Port", "OS::Nova::Server"):
    print(">", name, [base.__module__ for base in registry.get_class(name).__mro__])
"""
SERVERS = "AWS::EC2::Instance, OS::Nova::Server"
RIVAL = """
from heat.engine.resources.openstack.neutron import port
class Port(port.Port): pass
def resource_mapping(): return {"OS::Neutron::Port": Port}
"""


def test_the_log_says_what_is_active_on_which_types(site):
    log = site.start_engine()
    assert "INFO heat_fixes keep_group_ports: active on AWS::EC2::Instance, OS::Neutron::Port, OS::Nova::Server" in log
    assert "fast_resize: switched off" in log
    assert len(log.splitlines()) == len(discovery.installed()) and "WARNING" not in log and "ERROR" not in log


def test_with_every_switch_off_heat_is_stock(site):
    site.configure("[heat_fixes]\n" + "".join(f"{name} = false\n" for name in discovery.installed()))
    core = """
from heat.engine import environment, service, stack, update
for holder in (stack.Stack, update.StackUpdate, service.EngineService, environment):
    print(">", [f.__code__.co_filename for f in vars(holder).values() if hasattr(f, "__code__")])
"""
    log = site.start_engine(OWNERS + core)
    assert "heat_fixes." not in log and "wrappers.py" not in log


def test_broken_fixes_are_left_out_and_the_others_load(site):
    header = "from heat_fixes import Fix\n"
    mixin = header + "class Mixin:\n    def {}: pass\nFIX = Fix('x', mixins={{'OS::Neutron::Port': Mixin}})"
    causes = {
        "a_raises": ("import nonexistent_module", "No module named 'nonexistent_module'"),
        "a_asserts": ("assert False, 'too old'", "too old"),
        "a_exits": ("raise SystemExit('bye')", "bye"),
        "a_not_a_fix": ("FIX = 3", "is not a heat_fixes.Fix"),
        "a_no_hook": (mixin.format("no_such_hook(self)"), "unsupported by this Heat: it lacks Port.no_such_hook"),
        "a_other_arguments": (mixin.format("needs_replace(self)"), "it lacks Port.needs_replace"),
        "a_no_name": (header + "FIX = Fix('x', requires=['heat.engine.stack:Stack._gone'])", "Stack._gone"),
        "a_bad_mixin": (header + "FIX = Fix('x', mixins={'OS::Neutron::Port': bool})", "TypeError"),
        "a_obsolete": (header + "FIX = Fix('x', needed=lambda: False)", "not needed on this Heat"),
        "a_half": (
            header + "FIX = Fix('x', wrappers={'heat.engine.stack:Stack.' + n: lambda *a: 0 for n in ('store', 'x')})",
            "it lacks heat.engine.stack:Stack.x",
        ),
    }
    for name, (source, _) in causes.items():
        site.add_fix(name, source)
    site.configure("[heat_fixes]\nnetwork_order = perhaps")

    log = site.start_engine(
        OWNERS + "from heat.engine import stack; print('>', stack.Stack.store.__code__.co_filename)"
    )

    lines = {line.split()[2].rstrip(":"): line for line in log.splitlines() if not line.startswith(">")}
    for name, (_, cause) in causes.items():
        assert cause in lines[name]
    assert lines["network_order"].startswith("ERROR") and "perhaps" in lines["network_order"]
    assert "heat_fixes.fixes.keep_group_ports" in log and "heat_fixes.fixes.network_order" not in log
    assert "'a_" not in log and "wrappers.py" not in log
    code, checks = site.status()
    assert (code, checks["a_raises"][0], checks["a_no_hook"][0], checks["a_obsolete"][0]) == (2, 2, 1, 0)


def test_another_plugin_keeps_its_type(site):
    (site.plugins / "vendor.py").write_text(RIVAL)
    log = site.start_engine(OWNERS)
    said = f"displaced on OS::Neutron::Port, where the plugin {site.plugins}/vendor.py won; active on {SERVERS}"
    said += "; wraps GroupInspector._get_member_data in Heat's core"
    assert f"WARNING heat_fixes keep_group_ports: {said}" in log
    assert "> OS::Neutron::Port ['heat.engine.plugins.vendor'" in log and "> OS::Nova::Server ['heat_fixes." in log
    code, checks = site.status()
    assert (code, checks["keep_group_ports"]) == (1, (1, said))


def test_a_mapping_in_environment_d_wins(site):
    (site.environments / "site.yaml").write_text("resource_registry: {OS::Neutron::Port: OS::Heat::None}")
    said = (
        "keep_port_attachment: displaced on OS::Neutron::Port, where a mapping in environment_dir to NoneResource won"
    )
    assert said in site.start_engine()


def test_a_loader_left_behind_does_not_stop_the_engine(site):
    site.configure(enabled=False)
    site.run("enable")
    (site.plugins / "a_uninstall.py").write_text("import sys; sys.modules['heat_fixes'] = None")
    log = site.start_engine(OWNERS)
    assert "ERROR heat_fixes heat-fixes is not loaded" in log and "heat_fixes.composition" not in log
