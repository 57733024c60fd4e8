# SPDX-License-Identifier: Apache-2.0
"""Whatever edges the rows have stored, Heat can order them."""

import random
from types import SimpleNamespace

from heat_fixes.probes import templates as t


def row(number, name, requires, replaces=None):
    stored = SimpleNamespace(id=number, name=name, requires=requires, replaces=replaces, current_template_id=1)
    stored.atomic_key, stored.select_and_update = 0, lambda values, atomic_key: True
    return stored


def order_of_deletion(stack, rows):
    stack.action = stack.DELETE
    stack._get_convergence_snapshot_ids = list
    stack._compute_convg_dependencies({each.id: each for each in rows}, stack.dependencies, {})
    return [node.rsrc_id for node in stack.convergence_dependencies]


def with_old_template(monkeypatch, parse, **resources):
    from heat_fixes.heatlib.templates.index import TemplateIndex

    old = parse(t.hot(parameters={"count": 1}, **resources))
    monkeypatch.setattr(TemplateIndex, "stored", lambda stack, template_id: TemplateIndex(old.defn))
    return parse(t.hot())


def test_any_stored_edges_and_replacements_can_be_ordered(monkeypatch, parse, caplog):
    resources = {"group": t.group("OS::Heat::None", network=t.ref("net")), **t.private_network()}
    stack, chance = with_old_template(monkeypatch, parse, **resources), random.Random(11)
    for _ in range(200):
        rows = []
        for number in range(1, 7):
            others = chance.sample(range(1, 8), chance.randint(0, 3))
            rows.append(row(number, chance.choice(sorted(resources)), others, chance.choice([None, number - 1])))
        assert sorted(order_of_deletion(stack, rows)) == [1, 2, 3, 4, 5, 6]
    assert "ERROR" not in {record.levelname for record in caplog.records}


def test_a_group_is_deleted_before_the_subnet_with_no_edge_stored(monkeypatch, parse):
    group = t.group("OS::Heat::None", network=t.ref("net"))
    stack = with_old_template(monkeypatch, parse, group=group, **t.private_network())
    assert order_of_deletion(stack, [row(1, "net", []), row(2, "subnet", [1]), row(3, "group", [1])]) == [3, 2, 1]


def test_of_two_opposite_edges_the_one_that_the_template_spells_out_stays(monkeypatch, parse):
    group = t.group("OS::Heat::None", network=t.ref("net"))
    stack = with_old_template(monkeypatch, parse, group=group, **t.private_network("group"))
    assert order_of_deletion(stack, [row(1, "net", []), row(3, "group", [1, 2]), row(2, "subnet", [1, 3])]) == [2, 3, 1]
