# SPDX-License-Identifier: Apache-2.0
"""Loading, each time in a fresh process and with made-up fixes: nothing of ours can stop an engine."""

import json
import sys

import heat_fixes
from heat_fixes.patching import discovery
from tests import commands
from tests.unit.site import START_ENGINE

OWNERS = """
for name in ("OS::Heat::Value", "OS::Heat::RandomString"):
    print(">", name, [base.__module__ for base in registry.get_class(name).__mro__])
"""
WRAPPED = """
from heat.engine import stack
from heat_fixes.heatlib.methods import wrappers_around
print(">", {name: [each.__module__ for each in wrappers_around(vars(stack.Stack)[name])] for name in ("store", "load")})
"""
RIVAL = """
from heat.engine.resources.openstack.heat import value
class Value(value.Value): pass
def resource_mapping(): return {"OS::Heat::Value": Value}
"""


def lines_by_fix(log):
    return {line.split()[2].rstrip(":"): line for line in log.splitlines() if not line.startswith(">")}


def test_the_log_has_a_line_for_each_fix_and_this_heat_supports_them_all(site):
    site.configure("[heat_fixes]\n" + "".join(f"{name} = true\n" for name in discovery.installed()))
    lines = lines_by_fix(site.start_engine())
    assert lines["shout"] == "INFO heat_fixes shout: active on OS::Heat::Value"
    assert list(lines.values())[0] == f"INFO heat_fixes heat-fixes {heat_fixes.__version__} is loading"
    assert set(lines) == {"heat-fixes", "shout", "sentry", *discovery.installed()}
    for name, fix in discovery.installed().items():
        assert lines[name].startswith("INFO")
        # A bug that upstream has not fixed is still there, so this shows that `needed` can see it.
        # Two bugs came with Heat 25 and 27. Those fixes have their own tests of when they are needed.
        assert (
            ": active" in lines[name] or fix.origin.first_release or name in ("isolated_requests", "any_rule_protocol")
        )


def test_with_every_switch_off_heat_is_stock(site):
    site.configure(
        "[heat_fixes]\n" + "".join(f"{name} = false\n" for name in ["shout", "sentry", *discovery.installed()])
    )
    core = """
from heat.engine import environment, service, stack, update
for holder in (stack.Stack, update.StackUpdate, service.EngineService, environment):
    print(">", [f.__code__.co_filename for f in vars(holder).values() if hasattr(f, "__code__")])
"""
    log = site.start_engine(OWNERS + core)
    assert "heat_fixes." not in log and "made_up" not in log and "wrappers.py" not in log


def on_value(attributes):
    return f"mixins={{VALUE: mixin({attributes})}}"


UNSUPPORTED, AS_CALLED = "unsupported by this Heat: it lacks ", " with the arguments that the fix takes"
BROKEN = {
    "a_no_hook": (on_value("no_such_hook=lambda self: 0"), 1, UNSUPPORTED + "Value.no_such_hook"),
    "a_no_classmethod": (on_value("gone=classmethod(lambda cls: 0)"), 1, UNSUPPORTED + "Value.gone"),
    "a_no_property": (on_value("gone=property(lambda self: 0)"), 1, UNSUPPORTED + "Value.gone"),
    "a_other_kind": (on_value("check_is_substituted=lambda self, new_res_type: 0"), 1, AS_CALLED),
    "a_fewer_arguments": (on_value("needs_replace=lambda self: 0"), 1, "Value.needs_replace" + AS_CALLED),
    "a_reordered": (on_value("_prepare_update_props=lambda self, before, after: 0"), 1, AS_CALLED),
    "a_no_default": (on_value("data_set=lambda self, key, value, redact: 0"), 1, AS_CALLED),
    "a_reordered_wrapper": ("wrappers={STACK + 'state_set': lambda f, self, status, action, reason: 0}", 1, AS_CALLED),
    "a_misspelt_type": (
        "mixins={STRING: mixin(), 'OS::Heat::Valeu': mixin()}",
        1,
        "partly active: this Heat has no type OS::Heat::Valeu; active on OS::Heat::RandomString",
    ),
    "a_optional_type": ("mixins={STRING: mixin(), 'OS::New': mixin()}, optional_types=['OS::New']", 0, ": active on"),
    "a_no_name": ("requires=[STACK + '_gone']", 1, "Stack._gone"),
    "a_other_path": ("wrappers={(STACK + 'gone', STACK + 'timeout_secs'): passing}", 0, "wraps Stack.timeout_secs"),
    "a_no_data_key": ("requires=[DataKey('gone', STACK + 'store')]", 1, "the data key gone in"),
    "a_no_schema": ("schemas={VALUE: {'gone.*.x': lambda schema: schema}}", 1, "the property above gone.*.x"),
    "a_bad_mixin": ("mixins={VALUE: bool}", 2, "left out: TypeError"),
    "a_fixed_upstream": ("needed=lambda: False, requires=[STACK + '_gone']", 0, "not needed on this Heat"),
    "a_check_raises": ("needed=lambda: 1 / 0", 2, "left out: ZeroDivisionError"),
    "a_check_lacks_a_hook": ("needed=lambda: 1 / 0, requires=[STACK + '_gone']", 1, UNSUPPORTED),
    "a_half": (
        "wrappers={STACK + 'store': passing, STACK + 'x': passing}",
        1,
        UNSUPPORTED + "heat.engine.stack:Stack.x",
    ),
    "a_needs_a_needy": ("mixins={VALUE: mixin()}, needs=['a_needs_one_off']", 1, "which is not active"),
    "a_needs_one_off": (
        "mixins={VALUE: mixin()}, needs=['a_off']",
        1,
        "not active: it needs a_off, which is switched off",
    ),
    "a_needs_one_dropped": ("mixins={VALUE: mixin()}, needs=['gone']", 1, "it needs gone, which is not installed"),
    "a_needs_one_upstream": ("mixins={STRING: mixin()}, needs=['a_fixed_upstream']", 0, ": active on"),
    "a_borrows": (
        "mixins={STRING: mixin()}, borrows={'a_off': 'it hums'}",
        0,
        "although a_off is switched off, it hums",
    ),
    "a_before_itself": ("mixins={VALUE: mixin()}, runs_before=['a_before_itself']", 2, "runs_before contradicts"),
    "a_off": ("default=False", 0, "switched off"),
    "a_hole_left_open": ("security=True, default=False", 2, "switched off; this Heat has the security bug"),
    "a_hole_unsupported": ("security=True, requires=[STACK + '_gone']", 2, "this Heat has the security bug"),
    "a_hole_closed_upstream": ("security=True, default=False, needed=lambda: False", 0, "switched off"),
    "a_hole_in_doubt": ("security=True, needed=lambda: 1 / 0, mixins={STRING: mixin()}", 0, ": active on"),
}


def test_each_fix_that_would_not_work_gets_a_true_message_and_the_others_load(site):
    unimportable = {
        "a_raises": ("import nonexistent_module", 2, "No module named 'nonexistent_module'"),
        "a_asserts": ("assert False, 'too old'", 2, "too old"),
        "a_exits": ("raise SystemExit('bye')", 2, "bye"),
        "a_not_a_fix": ("FIX = 3", 2, "is not a heat_fixes.Fix"),
    }
    for name, (source, _, _) in unimportable.items():
        site.add_fix(name, source)
    site.add_fixes(**{name: arguments for name, (arguments, _, _) in BROKEN.items()})
    site.configure("[heat_fixes]\nsentry = perhaps")

    log = site.start_engine(OWNERS + WRAPPED)

    lines, (code, checks) = lines_by_fix(log), site.status()
    for name, (_, result, cause) in {**unimportable, **BROKEN}.items():
        assert cause in lines[name] and checks[name][0] == result, name
        assert lines[name].startswith(["INFO", "WARNING", "ERROR"][result]), name
    assert code == 2 and lines["sentry"].startswith("ERROR") and lines["sentry"].endswith("sentry to true or false.")
    (value,) = [line for line in log.splitlines() if line.startswith("> OS::Heat::Value")]
    assert "made_up_fixes" in value and "'a_" not in value and "a_half" not in log.splitlines()[-1]


def test_mixins_and_wrappers_nest_alike_and_each_check_sees_the_untouched_heat(site):
    untouched = "needed=lambda: not hasattr(stand_ins.resource(VALUE).stack.store, 'heat_fixes_layer')"
    arguments = f"mixins={{VALUE: mixin()}}, wrappers={{STACK + 'store': passing}}, {untouched}"
    site.add_fixes(a_first=arguments, a_second=arguments + ", origin=Origin('story 1', 'abc', '23.0.0')")
    log = site.start_engine(OWNERS + WRAPPED)
    assert "'a_first', 'a_second', " in log and "'store': ['a_first', 'a_second'" in log
    checks = {each["check"]: each for each in json.loads(site.run("status", "--json").stdout)["checks"]}
    assert checks["a_second"]["origin"] == {"bug": "story 1", "change": "abc", "first_release": "23.0.0"}


def test_runs_before_orders_mixins_and_wrappers(site):
    arguments = "mixins={VALUE: mixin()}, wrappers={STACK + 'store': passing}"
    site.add_fixes(a_first=arguments, a_second=arguments + ", runs_before=['a_first']")
    log = site.start_engine(OWNERS + WRAPPED)
    assert "'a_second', 'a_first', " in log and "'store': ['a_second', 'a_first'" in log


def test_another_plugin_keeps_its_type(site):
    (site.plugins / "vendor.py").write_text(RIVAL)
    site.add_fixes(
        a_loses_one="mixins={VALUE: mixin(), STRING: mixin()}, wrappers={STACK + 'store': passing}",
        a_loses_all="mixins={VALUE: mixin()}, wrappers={STACK + 'load': passing}",
    )
    log = site.start_engine(OWNERS + WRAPPED)
    lost = f"displaced on OS::Heat::Value, where the plugin {site.plugins}/vendor.py won"
    said = f"{lost}; active on OS::Heat::RandomString; wraps Stack.store in Heat's core"
    assert f"WARNING heat_fixes a_loses_one: {said}" in log and "'a_loses_all'" not in log
    assert "> OS::Heat::Value ['heat.engine.plugins.vendor'" in log and "> OS::Heat::RandomString ['heat_fixes." in log
    code, checks = site.status()
    assert (code, checks["a_loses_one"], checks["a_loses_all"]) == (1, (1, said), (1, lost))


def test_a_mapping_in_environment_d_wins(site):
    (site.environments / "site.yaml").write_text("resource_registry: {OS::Heat::Value: OS::Heat::None}")
    site.add_fixes(
        a_around="wrappers={STACK + 'load': passing}, needs=['a_loses_all']",
        a_loses_all="mixins={VALUE: mixin()}, wrappers={STACK + 'load': passing}",
    )
    log = site.start_engine(WRAPPED)
    assert "a_loses_all: displaced on OS::Heat::Value, where a mapping in environment_dir to NoneResource won\n" in log
    assert "a_around: partly active: it needs a_loses_all, which is displaced" in log and "'a_loses_all'" not in log


def test_a_loader_left_behind_does_not_stop_the_engine(site):
    site.configure(enabled=False)
    site.run("enable")
    (site.plugins / "a_uninstall.py").write_text("import sys; sys.modules['heat_fixes'] = None")
    log = site.start_engine(OWNERS)
    assert "ERROR heat_fixes heat-fixes is not loaded" in log and "heat_fixes.patching.composition" not in log


def test_an_engine_starts_with_no_more_warnings_than_stock_heat(site):
    def warnings(enabled):
        site.configure(enabled=enabled)
        result = commands.run(sys.executable, "-c", START_ENGINE, "--config-file", site.config)
        return sorted(line for line in result.stdout.splitlines() if line.startswith("WARNING"))

    assert warnings(enabled=True) == warnings(enabled=False) != []


def test_a_fix_that_is_switched_off_is_not_imported_and_its_settings_are_no_mistake(site):
    site.add_fix("a_noisy", "print('> imported')")
    site.configure("[heat_fixes]\nonly = shout\na_noisy_limit = 3")
    log = site.start_engine("print('>', [name for name in sys.modules if name.startswith('heat_fixes.fixes.')])")
    assert [line for line in log.splitlines() if line.startswith((">", "WARNING"))] == ["> []"]


def test_no_mock_outlives_the_start(site):
    count = """
import gc
from unittest import mock
gc.collect()
print(">", sum(issubclass(type(each), mock.NonCallableMock) for each in gc.get_objects()), mock._patch._active_patches)
"""
    site.configure("[heat_fixes]\n" + "".join(f"{name} = true\n" for name in discovery.installed()))
    assert site.start_engine(count).endswith("> 0 []")


def test_a_build_without_a_security_fix_that_this_heat_needs_says_so(site):
    (site.plugins / "a_drop.py").write_text(
        "from heat_fixes import advisories; advisories.NEEDED['hole'] = lambda: True"
    )
    result = commands.heat_fixes("status", "--json", "--config-file", site.config)
    (check,) = [each for each in json.loads(result.stdout)["checks"] if each["check"] == "hole"]
    assert result.returncode == check["result"] == 2 and "this build of heat-fixes lacks it" in check["details"]
