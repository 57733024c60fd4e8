# SPDX-License-Identifier: Apache-2.0
"""fast_templates: each function that it replaces, against Heat's own, over generated arguments."""

import inspect
import random
from unittest import mock

import pytest

from heat_fixes.probes import templates as t
from tests.fixes.fast_templates.test_unit import switched_off

REPLACES = ("str_replace", "str_replace_strict", "str_replace_vstrict", "Fn::Replace")
# With so few letters, keys overlap and contain each other, and values contain keys.
LETTERS = "aab$é"
NOT_TEXT = [None, 0, 7, 1.5, True, False, [], {}, ["a", 1], {"b": "a", "a": None}]


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:
        return type(error), str(error)


def word(rng, shortest, longest):
    letters = LETTERS + "\ud800\ud801" * (rng.random() < 0.02)  # JSON can carry half of a surrogate pair
    return "".join(rng.choices(letters, k=rng.randint(shortest, longest)))


def replace_call(rng, name):
    """Return a call as a template has it. A few have a mistake, or two."""
    params = {}
    for _ in range(rng.randint(0, 5)):
        key = word(rng, 1, 3) if rng.random() < 0.97 else rng.choice(["", 3, None])
        params[key] = word(rng, 0, 4) if rng.random() < 0.8 else rng.choice(NOT_TEXT)
    text = word(rng, 0, 30) if rng.random() < 0.97 else rng.choice(NOT_TEXT)
    if rng.random() < 0.15:
        text = replace_call(rng, name)
    if rng.random() < 0.03:
        params = replace_call(rng, name)  # a text in place of the map
    return {name: [params, text] if name == "Fn::Replace" else {"template": text, "params": params}}


def each_version():
    from heat.engine import template

    template.Template(t.hot())  # which loads the formats
    return [template.Template({key: version}) for key, version in sorted(template._template_classes)]


def on_stock(action, *arguments):
    with switched_off():
        return outcome(action, *arguments)


@pytest.mark.parametrize("name", REPLACES)
def test_str_replace_gives_heats_result_or_error_in_each_template_version(registry, name):
    from heat.engine import function
    from heat.engine.hot.functions import Replace

    assert hasattr(Replace.result, "heat_fixes_layer")
    rng, kinds = random.Random(name), set()
    for version in each_version():
        if not issubclass(version.functions.get(name, object), Replace):
            continue
        for _ in range(300):
            source = replace_call(rng, name)
            call = version.parse(None, source)
            found = outcome(function.resolve, call)
            assert found == on_stock(function.resolve, call), (version.version, source)
            kinds.add(found[0] if isinstance(found, tuple) else str)
    assert kinds == {str, TypeError, ValueError}


def latest(source):
    from heat.engine import template

    return template.Template(t.hot()).parse(None, source)


@pytest.mark.parametrize("keys", [300, 301, 2000])
def test_str_replace_takes_as_many_keys_as_heats_and_no_more(registry, keys):
    params = {f"${number}": number for number in range(keys)}
    call = latest({"str_replace": {"template": f"$0 $29 ${keys - 1}", "params": params}})
    found, expected = outcome(call.result), on_stock(call.result)
    if keys == 2000:
        assert found[0] is expected[0] is RecursionError
    else:
        assert found == expected == f"0 29 {keys - 1}"


def test_an_unusual_text_is_resolved_once_at_any_depth(registry):
    from heat.engine.hot.functions import JoinMultiple

    source = {"list_join": ["", ["\ud800"]]}
    for _ in range(10):
        source = {"str_replace": {"template": source, "params": {"a": "b"}}}
    with mock.patch.object(JoinMultiple, "result", autospec=True, side_effect=JoinMultiple.result) as join:
        assert latest(source).result() == "\ud800"
    assert join.call_count == 1


def snippet(rng, depth):
    def inner():
        return snippet(rng, depth - 1)

    if not depth:
        return rng.choice([*NOT_TEXT, word(rng, 0, 3)])
    return rng.choice(
        [
            lambda: [inner() for _ in range(rng.randint(0, 3))],
            lambda: {word(rng, 1, 2): inner() for _ in range(rng.randint(0, 3))},
            lambda: {"get_param": ["key", inner()]},
            lambda: {"list_join": ["", [inner()]]},
            lambda: {"str_replace": {"template": inner(), "params": {"a": inner()}}},
            lambda: {"if": [rng.choice(["yes", "no"]), inner(), inner()]},
            lambda: {"if": [rng.choice(["yes", "no"]), inner()]},
        ]
    )()


def test_a_definition_has_heats_hash(bench):
    from heat.engine import rsrc_defn, stack

    assert hasattr(rsrc_defn._hash_data, "heat_fixes_layer")
    source = {"heat_template_version": "2021-04-16", "conditions": {"yes": True, "no": False}}
    empty = stack.Stack(bench.context, "empty", bench.template(source))
    rng = random.Random(0)
    for _ in range(500):
        written = {"value": snippet(rng, 4)}
        parsed = empty.t.parse(empty.defn, written)

        def hashed(properties=parsed):
            return hash(rsrc_defn.ResourceDefinition("name", "OS::Heat::Value", properties))

        assert hashed() == on_stock(hashed), written


def test_a_key_of_a_sync_point_is_read_as_heat_reads_it(registry):
    from heat.engine import sync_point

    rng, heats = random.Random(0), inspect.unwrap(sync_point._str_unpack_tuple)
    assert heats is not sync_point._str_unpack_tuple
    for _ in range(2000):
        row_id = rng.choice([rng.randrange(10 ** rng.randint(1, 25)), -1, "7", word(rng, 0, 3)])
        is_update = rng.choice([True, False, True, False, "True", 1, None])
        kind = rng.choice([[], ["resource"], ["snapshot"], [word(rng, 0, 3)], ["it's"], ["a", "b"]])
        key = sync_point.str_pack_tuple([row_id, is_update, *kind])
        assert repr(sync_point._str_unpack_tuple(key)) == repr(heats(key)), key


def test_the_key_of_a_node_is_not_compiled(registry):
    from heat.engine import sync_point

    keys = {(12, True): 1, (13, False, "resource"): 2}
    stored = sync_point.serialize_input_data(keys)
    with mock.patch("ast.literal_eval", side_effect=AssertionError):
        assert sync_point.deserialize_input_data(stored) == keys
