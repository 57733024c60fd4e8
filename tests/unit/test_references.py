# SPDX-License-Identifier: Apache-2.0
"""Compare the table of properties with what this release of Heat declares."""

import collections
from unittest import mock

import pytest

KINDS = {
    **{f"neutron.{kind}": kind for kind in ("network", "subnet", "router", "port", "security_group")},
    **{kind: kind for kind in ("network", "subnet", "router", "port", "security_group")},
    **{"nova.flavor": "flavor", "nova.keypair": "key_pair", "glance.image": "image", "nova.network": "network"},
    **{"find_flavor_by_name_or_id": "flavor", "find_image_by_name_or_id": "image", "find_network_port": "port"},
}


def leaves(schema, path):
    yield ".".join(path), schema
    for key, child in (schema.schema or {}).items():
        yield from leaves(child, path if key == "*" else [*path, key])


def declared(cls):
    """Yield (path, kind) for each constraint and each translation rule that looks something up."""
    from heat.engine.clients.os import neutron

    for key, schema in cls.properties_schema.items():
        for path, leaf in leaves(schema, [key]):
            yield from ((path, KINDS.get(getattr(each, "name", None))) for each in leaf.constraints)
    resource = object.__new__(cls)
    constants = {key: value for key, value in vars(neutron.NeutronClientPlugin).items() if key.startswith("RES_TYPE")}
    resource.client_plugin = lambda *_: mock.Mock(**constants)
    for rule in resource.translation_rules(collections.defaultdict(lambda: None, object_type="network")) or ():
        if rule.rule == rule.RESOLVE:
            yield ".".join(rule.translation_path), KINDS.get(rule.entity or rule.finder)


@pytest.fixture
def table(registry):
    from heat_fixes.heatlib.templates.references import REFERENCES

    return {
        (name, ".".join(part for part in spelling if part != "*"), reference.kind)
        for name, references in REFERENCES.items()
        for reference in references
        for spelling in reference.spellings
    }


def test_the_table_lacks_no_property(table):
    from heat_fixes.heatlib import stock

    types = {name: cls for name, cls in stock.classes().items() if isinstance(cls.properties_schema, dict)}
    found = {(name, path, kind) for name, cls in types.items() for path, kind in declared(cls) if kind}
    assert len(found) > 50 and found - table == set()


def test_each_property_in_the_table_exists(table):
    from heat_fixes.heatlib import stock

    for name, path, _ in table:
        schemas = getattr(stock.classes().get(name), "properties_schema", None)
        if schemas:  # neither absent from this release nor retired
            assert path in {leaf for key, schema in schemas.items() for leaf, _ in leaves(schema, [key])}, name
