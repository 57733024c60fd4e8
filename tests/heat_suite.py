# SPDX-License-Identifier: Apache-2.0
"""Run the unit tests that Heat's wheel ships for the types that we override, against our classes."""

import collections
import importlib
import os
import pkgutil
import re
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import testtools
from oslo_utils import timeutils

import tests.cloud.site.sitecustomize  # noqa: F401 (loopback only: Heat's test context points at server.test)
from tests import swallowed_errors
from tests.cloud.heat import switched_on

PACKAGES = ["heat.tests.openstack.neutron", "heat.tests.openstack.octavia", "heat.tests.autoscaling"]
MODULES = [
    "heat.tests.openstack.cinder.test_volume",
    "heat.tests.openstack.heat.test_resource_chain",
    "heat.tests.openstack.heat.test_resource_group",
    "heat.tests.openstack.heat.test_software_deployment",
    "heat.tests.openstack.heat.test_structured_config",
    "heat.tests.openstack.nova.test_server",
    "heat.tests.openstack.nova.test_floatingip",
    "heat.tests.openstack.nova.test_keypair",
    "heat.tests.aws.test_eip",
    "heat.tests.aws.test_instance",
    "heat.tests.aws.test_network_interface",
    "heat.tests.aws.test_security_group",
    "heat.tests.aws.test_volume",
    # The core that our wrappers are around.
    "heat.tests.engine.service.test_stack_update",
    "heat.tests.engine.test_check_resource",
    "heat.tests.engine.test_engine_worker",
    "heat.tests.engine.test_sync_point",
    "heat.tests.test_constraints",
    "heat.tests.test_convg_stack",
    "heat.tests.test_function",
    "heat.tests.test_grouputils",
    "heat.tests.test_hot",
    "heat.tests.test_nested_stack",
    "heat.tests.test_provider_template",
    "heat.tests.test_resource",
    "heat.tests.test_rsrc_defn",
    "heat.tests.test_signal",
    "heat.tests.test_stack",
    "heat.tests.test_stack_delete",
    "heat.tests.test_stack_resource",
    "heat.tests.test_stack_update",
    "heat.tests.test_stack_user",
    "heat.tests.test_template",
    "heat.tests.test_validate",
    # This one comes last. It loads the resource modules again, so a later test would get copies without our wrappers.
    "heat.tests.test_environment",
]
# The tests that run with some fixes left out, and why. Each of these fixes has tests of its own on a real cloud.
WITHOUT = {
    "atomic_routes": ("test_extraroute_ipv", "they expect the whole list of routes to be written"),
    "exact_groups": (
        r"ResourceGroupSkiplistTest|scaling_group.(RollingUpdatePolicyDiffTest|TestGroupCrud.test_update_in_failed)",
        "they pass None for the changed properties, or their mock has one value for each key of a group's data",
    ),
    "fast_templates": (
        r"test_hot\.(HotStackTest.test_(get_attr_multiple|repeat_get_attr)|StackAttributesTest|TestGetAttAllAttributes)",
        "their mock claims that a resource reads an attribute, although its definition has no get_attr",
    ),
    "keep_trunk_ports": ("test_update_subport_", "their mock cannot list a trunk's subports"),
    "true_balancers": (r"octavia\.\w+\.\w+\.test_update", "they update a resource that has no row, and so no data"),
    "keep_volume_data": ("test_volume_get_live_state", "it expects `backup_id` to count as drift"),
    "finish_volume_updates release_volumes": (
        r"test_volume\.",
        "their mocks give a fixed list of answers, which leaves none for another look at a volume or its server",
    ),
    "generated_key_pair": (
        "test_create_key|test_save_priv_key|test_validate_public_key_fail",
        "one expects the refusal, and the others' mocks cannot tell Nova's microversion",
    ),
    "keep_security_rules": (
        r"SecurityGroupTest.test_security_group(_neutron)?(_exception|_update\w*)?$|SecurityGroupRuleTest.test_delete",
        "they expect the rules to be deleted first, or their mocks cannot show a rule",
    ),
    "own_associations": (
        "test_floatip_(association|port$)|test_floating_ip_assoc_(create|delete|update)|test_(update_)?association|fipa",
        "their mocks cannot say where a floating IP leads",
    ),
    "ports_after_server": (
        "test_check_delete_complete_deletes_internal_ports|test_calculate_networks_internal_ports(_with_port_extra)?$",
        "their mocks keep a deleted port on the server's record, or count the writes to its data",
    ),
    "scaling_signals": (
        r"TestCooldownMixin.test_(\w+_not_in_progress|no_cooldown_no|scaling_policy_cooldown_(none|zero))",
        "their mock gives other metadata than the database has, which looks like another signal's write",
    ),
    "true_addresses": (
        r"test_server_create(_with_image_id)?$|attribute_networks|without_ip_address|server_(check_)?snapshot",
        "they compare all of a server's data, or their mocks cannot list a port's floating IPs",
    ),
}
# The tests that cannot run here, and why.
LEFT_OUT = {
    r"test_env_(one_resource|multi_resources)_disable|test_env_user_cant_disable": "they expect the stock classes",
    "test_no_resource_properties_required_default": "it needs a type from the source tree's environment.d",
}
# The tests that provoke an error in a fix, and how.
PROVOKING = {
    "SecurityGroupTest.test_security_group": "its IDs look like names, and its mock cannot list security groups",
}


class StrictResult(unittest.TextTestResult):
    """Fails a test in which a fix swallowed an error."""

    def startTest(self, test):
        super().startTest(test)
        self.swallowed = swallowed_errors.Recorder().start()

    def stopTest(self, test):
        timeutils.clear_time_override()  # a test that fails can leave the clock stopped, and a later one would hang
        errors = self.swallowed.stop()
        if errors and not test.id().endswith(tuple(PROVOKING)):
            self.addFailure(test, (AssertionError, errors[0], errors[0].__traceback__))
        super().stopTest(test)


def load_package(left_out):
    """Load the package, and return a count of the resources made of our classes."""
    import oslo_messaging.server
    from heat.engine import resource, resources
    from oslo_config import cfg

    from heat_fixes import loader, opts
    from heat_fixes.cli.plugin_dir import PLUGIN_DIR
    from heat_fixes.heatlib import retry

    retry.PAUSE_SECONDS = 0  # no service is there to come back
    opts.register()
    # An engine's RPC server registers this option, and these tests have none.
    cfg.CONF.register_opts(oslo_messaging.server._pool_opts)
    cfg.CONF.set_default("plugin_dirs", [str(PLUGIN_DIR)])
    for name in switched_on():
        cfg.CONF.set_default(name, True, "heat_fixes")
    for name in left_out.split():
        cfg.CONF.set_default(name, False, "heat_fixes")
    resources.initialise()
    assert not [verdict for verdict in loader.verdicts.values() if verdict.state in loader.LOG_LEVELS]
    ours = {cls.stock_class: cls for cls in loader.resource_mapping().values()}
    made, stock_new = collections.Counter(), resource.Resource.__new__

    def new(cls, *args, **kwargs):  # the tests build stock classes directly
        instance = stock_new(ours.get(cls, cls), *args, **kwargs)
        made[type(instance).__name__] += type(instance) in ours.values()
        return instance

    resource.Resource.__new__ = new
    return made


def main():
    """Each choice of fixes takes a process, since Heat loads its plugins once."""
    if "LEFT_OUT" in os.environ:
        return run_without(os.environ["LEFT_OUT"])
    command = [sys.executable, "-m", "tests.heat_suite", *sys.argv[1:]]

    def exit_code(left_out):
        return subprocess.call(command, env={**os.environ, "LEFT_OUT": left_out})

    with ThreadPoolExecutor(2) as pool:
        return any(list(pool.map(exit_code, ["", *WITHOUT])))


def run_without(left_out):
    import heat.cmd.engine  # noqa: F401 (selects threads or eventlet)
    from heat.tests import common, utils  # noqa: F401
    from oslo_config import cfg

    with tempfile.TemporaryDirectory() as directory:
        # The tests look for etc/heat in a source tree, unless the environment names another place.
        etc, templates = Path(sys.prefix, "etc/heat"), Path(directory, "templates")
        templates.symlink_to(etc / "templates")
        default = (etc / "environment.d/default.yaml").read_text().replace("/etc/heat/templates", str(templates))
        Path(directory, "environment.d").mkdir()
        Path(directory, "environment.d/default.yaml").write_text(default)
        cfg.CONF.set_default("environment_dir", f"{directory}/environment.d")
        return run(load_package(left_out), left_out)


def run(made, left_out):
    found = [pkgutil.walk_packages(importlib.import_module(name).__path__, name + ".") for name in PACKAGES]
    names = [module.name for modules in found for module in modules if not module.ispkg] + MODULES
    tests = testtools.iterate_tests(unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:] or names))
    tests = [test for test in tests if not re.search("|".join(LEFT_OUT), test.id())]
    suite = unittest.TestSuite(test for test in tests if left_out_for(test) == left_out)
    result = unittest.TextTestRunner(resultclass=StrictResult).run(suite)
    print(f"Left out: {left_out or 'nothing'}. Made {sum(made.values())} resources of {len(+made)} of our classes")
    return not result.wasSuccessful() or not (+made or left_out)


def left_out_for(test):
    return next((name for name, (pattern, _) in WITHOUT.items() if re.search(pattern, test.id())), "")


if __name__ == "__main__":
    sys.exit(main())
