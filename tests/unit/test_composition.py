# SPDX-License-Identifier: Apache-2.0
"""Our classes pass for Heat's own."""

import pytest

from heat_fixes.patching import discovery


@pytest.fixture
def ours(registry):
    from heat_fixes import loader

    return loader.resource_mapping()


def test_each_keeps_the_stock_name_docs_and_schema(registry, ours):
    assert len(ours) > 5
    extended = {name for fix in discovery.installed().values() for name in fix.schemas}
    for name, cls in ours.items():
        assert registry.get_class(name) is cls
        assert (cls.__name__, cls.getdoc()) == (cls.stock_class.__name__, cls.stock_class.getdoc())
        assert name in extended or cls.properties_schema is cls.stock_class.properties_schema


@pytest.mark.parametrize(
    "overridden",
    [["OS::Heat::SoftwareDeploymentGroup"], ["OS::Heat::SoftwareDeploymentGroup", "OS::Heat::SoftwareDeployments"]],
)
def test_a_deprecated_type_is_still_substituted_by_its_successor(registry, overridden):
    from heat_fixes.patching import composition

    classes = composition.compose({name: [type("Mixin", (), {})] for name in [*overridden, "OS::Heat::ResourceGroup"]})
    deprecated = classes["OS::Heat::SoftwareDeployments"]
    assert deprecated.check_is_substituted(classes["OS::Heat::SoftwareDeploymentGroup"])
    assert not deprecated.check_is_substituted(classes["OS::Heat::ResourceGroup"])


SERVER = "OS::Nova::Server"


def text_schema():
    from heat.engine import properties

    return properties.Schema(properties.Schema.STRING)


def test_schema_edits_compose_at_any_depth_and_leave_the_stock_class_alone(registry):
    from heat.engine import properties

    from heat_fixes.heatlib import schemas, stock
    from heat_fixes.patching import composition

    def allowing(value):
        def edit(schema):
            schema.constraints[0].allowed += (value,)
            return schema

        return edit

    bus, original = "block_device_mapping_v2.*.disk_bus", stock.classes()[SERVER].properties_schema
    edits = [(bus, allowing("one")), (bus, allowing("two")), ("networks.*.new", lambda _: text_schema())]
    extended = composition.compose({}, {SERVER: edits})[SERVER].properties_schema
    data = {"block_device_mapping_v2": [{"disk_bus": "one"}, {"disk_bus": "two"}], "networks": [{"new": "x"}]}
    values = properties.Properties(extended, data)
    assert values["networks"][0]["new"] == "x" and values._get_property_value("block_device_mapping_v2", validate=True)
    assert not {"one", "two"} & set(schemas.at(original, bus.split(".")).constraints[0].allowed)
    assert schemas.at(original, ["networks", "*", "new"]) is None


def test_two_mixins_that_each_add_a_property_compose_and_two_that_differ_conflict(registry):
    from heat_fixes.heatlib import stock
    from heat_fixes.patching import composition

    def adding(name):
        original = stock.classes()[SERVER]
        schema = {**original.properties_schema, name: text_schema()}
        return type("Mixin", (), {"properties_schema": schema, "PROPERTIES": (*original.PROPERTIES, name)})

    both = composition.compose({SERVER: [adding("one"), adding("two")]})[SERVER]
    assert {"one", "two", "image"} <= set(both.properties_schema) & set(both.PROPERTIES)
    with pytest.raises(composition.Conflict, match=r"another fix also sets Server.properties_schema\['one'\]"):
        composition.compose({SERVER: [adding("one"), adding("one")]})
