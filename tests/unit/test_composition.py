"""Our classes pass for Heat's own."""

import pytest


@pytest.fixture
def ours(registry):
    from heat_fixes import loader

    return loader.resource_mapping()


def test_each_keeps_the_stock_name_docs_and_schema(registry, ours):
    assert len(ours) > 20
    for name, cls in ours.items():
        assert registry.get_class(name) is cls
        assert (cls.__name__, cls.getdoc()) == (cls.stock_class.__name__, cls.stock_class.getdoc())
        assert cls.properties_schema is cls.stock_class.properties_schema


def test_a_deprecated_type_is_still_substituted_by_its_successor(ours):
    deprecated = ours["OS::Heat::SoftwareDeployments"]
    assert deprecated.check_is_substituted(ours["OS::Heat::SoftwareDeploymentGroup"])
    assert not deprecated.check_is_substituted(ours["OS::Heat::ResourceGroup"])


def test_also_when_a_fix_overrides_only_the_successor(registry):
    from heat_fixes import composition

    classes = composition.compose({"OS::Heat::SoftwareDeploymentGroup": [type("Mixin", (), {})]})
    assert classes["OS::Heat::SoftwareDeployments"].check_is_substituted(classes["OS::Heat::SoftwareDeploymentGroup"])
