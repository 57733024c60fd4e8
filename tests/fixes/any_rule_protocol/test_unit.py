# SPDX-License-Identifier: Apache-2.0
"""Which protocols pass."""

import importlib.metadata

import pytest

from heat_fixes.patching import discovery


@pytest.mark.parametrize(
    "protocol, passes", [("TCP", True), ("any", True), ("ipip", True), ("17", True), ("tpc", False), ("256", False)]
)
def test_what_neutron_takes(carry, protocol, passes):
    from heat.common import exception
    from heat.engine import constraints, properties

    from heat_fixes import stand_ins

    (edit,) = carry("any_rule_protocol").schemas["OS::Neutron::SecurityGroup"].values()
    schema = edit(properties.Schema("String", constraints=[constraints.AllowedValues(["tcp", *range(256)])]))
    assert stand_ins.raises(exception.StackValidationFailed, schema.validate_constraints, protocol) is not passes


def test_it_is_needed_from_the_release_that_has_the_list(registry):
    release = int(importlib.metadata.version("openstack-heat").partition(".")[0])
    assert discovery.installed()["any_rule_protocol"].needed() is (release >= 27)
