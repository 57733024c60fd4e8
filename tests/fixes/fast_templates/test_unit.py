# SPDX-License-Identifier: Apache-2.0
"""fast_templates: the same answers with it and without it, over generated templates, and less work."""

import contextlib
import copy
import gc
import random
import re
import threading
import weakref
from unittest import mock

import pytest

from heat_fixes.patching import compatibility, discovery
from heat_fixes.probes import templates as t

NETWORK = "5f1c0a52-7d0e-4c0b-9a55-0e6f4c2a9b11"
NEUTRON = ["Port", "Subnet", "Router", "RouterInterface", "FloatingIP", "FloatingIPAssociation", "ExtraRoute"]
OPERATORS_ALIASES = {"OS::Quantum*": "OS::Neutron*", "Site::Subnet": "OS::Neutron::Subnet"}
USERS_ALIASES = {"My::*": "OS::Neutron::*", "Far::Subnet": "My::Subnet", "Far::Port": "OS::Quantum::Port"}


@contextlib.contextmanager
def switched_off():
    """Take out this fix alone, so that the others give the same on both sides."""
    from heat_fixes.fixes.engine.fast_templates import implicit_edges

    fix = discovery.installed()["fast_templates"]
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(implicit_edges.SearchesFewerResources, "add_dependencies")
        for path, wrapper in fix.wrappers.items():
            function = getattr(*compatibility.locate(path))
            while function.heat_fixes_layer.wrapper is not wrapper:
                function = function.__wrapped__
            patch.setattr(function.heat_fixes_layer, "users", 0)
        yield


def generate(seed):
    """Return a template and its environment. Some have a mistake, or two."""
    rng = random.Random(seed)
    resources = {"net": t.neutron("Net"), "router": t.neutron("Router"), "port": t.neutron("Port", network=NETWORK)}
    mappings = {}

    def attribute():
        name = rng.choice([*resources] * 9 + ["missing"] * (seed % 5 == 0))
        given = rng.choice([name, name, name, {"list_join": ["", [name]]}])
        return {
            "get_attr": [given, *rng.choice([["show"], ["show", "id"], [t.param("key")], ["show", t.ref("net")], []])]
        }

    for number in range(rng.randint(4, 14)):
        kind, name = rng.choice([*NEUTRON, "Subnet", "Value", "Value"]), f"r{number}"
        network = rng.choice([NETWORK, t.ref("net")])
        properties = {
            "Port": {"network": network},
            "Subnet": {"network": network, "cidr": rng.choice(["10.0.0.0/24"] * 12 + [f"bad{number}"])},
            "Router": {"external_gateway_info": {"network": network}},
            "RouterInterface": {"router": t.ref("router"), "port": t.ref("port")},
            "FloatingIP": {"floating_network": network, "port_id": t.ref("port")},
            "FloatingIPAssociation": {"floatingip_id": NETWORK, "port_id": t.ref("port")},
            "ExtraRoute": {"router_id": t.ref("router"), "destination": "10.1.0.0/24", "nexthop": "10.0.0.9"},
            "Value": {"value": [attribute(), {"if": [rng.choice(["yes", "no"]), attribute(), attribute()]}]},
        }[kind]
        spellings = [f"OS::Neutron::{kind}", f"OS::Quantum::{kind}", f"My::{kind}"]
        spellings += {"Subnet": ["Site::Subnet", "Far::Subnet"], "Port": ["Far::Port"]}.get(kind, [])
        snippet = t.resource("OS::Heat::Value" if kind == "Value" else rng.choice(spellings), **properties)
        if rng.random() < 0.2:
            snippet["metadata"] = {"seen": attribute()}
        if rng.random() < 0.15:
            snippet["condition"] = rng.choice(["yes", "no"])
        if rng.random() < 0.1:
            mappings[name] = {
                snippet["type"]: rng.choice(["OS::Heat::None", snippet["type"].replace("My", "OS::Neutron")])
            }
            mappings[name] = {key: value for key, value in mappings[name].items() if key != value}
        resources[name] = snippet
    template = t.hot(parameters={"key": "show"}, **resources)
    template.update(conditions={"yes": True, "no": False}, outputs={"out": {"value": attribute()}})
    return template, {"resource_registry": {**USERS_ALIASES, "resources": mappings}}


def outcome(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:
        words = re.findall(r"\w+", str(error))
        # Heat lists a cycle's edges in the order of their addresses in memory.
        return type(error).__name__, sorted(words) if "Circular" in words else words


def edges(graph):
    return [(each.name, sorted(needed.name for needed in graph.requires(each))) for each in graph]


def attributes(stack):
    return {name: [each.referenced_attrs(load_all=all_) for all_ in (False, True)] for name, each in stack.items()}


def with_a_change_midway(stack):
    """A port's type comes to mean a subnet, after some resources have found their edges."""
    from heat.engine import dependencies

    graph = dependencies.Dependencies((each, None) for each in stack.values())
    for number, each in enumerate(list(stack.values()) * 2):
        if number == len(stack):
            stack.env.load({"resource_registry": {"OS::Neutron::Port": "OS::Neutron::Subnet"}})
        each.add_dependencies(graph)
    return {(member.name, needed and needed.name) for member, needed in graph.graph().edges()}


def after_an_edit(stack):
    from heat.engine import rsrc_defn, stk_defn

    reading = stack.t.parse(stack.defn, {"name": {"get_attr": ["net", "mtu"]}})
    stk_defn.add_resource(stack.defn, rsrc_defn.ResourceDefinition("router", "OS::Neutron::Router", reading))
    return attributes(stack)


def answers(bench, seed):
    from heat.engine import api, stack

    source, env = generate(seed)
    made = stack.Stack(bench.context, "generated", bench.template(source, env=env))
    return {
        "error": outcome(made.validate),
        "graph": outcome(lambda: edges(made.dependencies)),
        "attributes": outcome(attributes, made),
        "preview": outcome(lambda: [api.format_resource_properties(each) for each in made.preview_resources()]),
        "stored": made.env.user_env_as_dict(),
        "changed": outcome(with_a_change_midway, made),
        "edited": outcome(after_an_edit, made),
    }


@pytest.fixture
def both(registry, monkeypatch):
    """Return a function that runs another with the fix and without it."""
    entries = registry.registry._registry

    def run(action, *arguments):
        # A lookup changes the operator's aliases too, so each side gets its own.
        monkeypatch.setattr(registry.registry, "_registry", dict(entries))
        registry.load({"resource_registry": OPERATORS_ALIASES})
        return action(*arguments)

    def both(action, *arguments):
        with switched_off():
            expected = run(action, *arguments)
        return run(action, *arguments), expected

    return both


def test_generated_templates_get_the_same_answers(bench, both):
    bench.neutron.list_extensions.return_value = {"extensions": [{"alias": "router"}, {"alias": "extraroute"}]}
    errors = set()
    for seed in range(60):
        found, expected = both(answers, bench, seed)
        assert found == expected, seed
        errors.add(found["error"] and found["error"][0])
    assert errors >= {None, "StackValidationFailed", "InvalidTemplateReference"}


def values(size):
    readers = {f"v{i}": t.resource("OS::Heat::Value", value={"get_attr": ["one", "value"]}) for i in range(size)}
    return t.hot(one=t.resource("OS::Heat::Value", value="x"), **readers)


def as_a_worker(bench, stack, name):
    from heat.engine import resource

    return resource.Resource.load(bench.context, stack[name].id, "", True, {})


def test_a_worker_sees_the_same_template(bench, both):
    def seen(stack, name):
        loaded, definition, _ = as_a_worker(bench, stack, name)
        present = {each: each in definition for each in [*source["resources"], "missing"]}
        return loaded.t.render_hot(), loaded.referenced_attrs(), present, definition.enabled_rsrc_names()

    source = values(3)
    source["conditions"] = {"yes": True, "no": False}
    source["resources"]["v0"]["condition"], source["resources"]["v1"]["condition"] = "yes", "no"
    source["resources"]["v2"]["properties"]["value"] = {"if": ["no", t.ref("v1"), {"get_attr": ["v0", "value"]}]}
    stack = bench.create(source)
    for name in stack:
        found, expected = both(seen, stack, name)
        assert found == expected


def calls_of(path, action):
    holder, name = compatibility.locate(path)
    with mock.patch.object(holder, name, autospec=True, side_effect=getattr(holder, name)) as spy:
        action()
    return spy.call_count


def test_a_worker_parses_one_resource(bench):
    def work():
        loaded, _, _stack = as_a_worker(bench, stack, "v7")
        loaded.referenced_attrs()

    stack = bench.create(values(20))
    assert calls_of("heat.engine.rsrc_defn:ResourceDefinition.__init__", work) == 1


@pytest.mark.parametrize(
    "path",
    [
        "heat.engine.resource:Resource.has_interface",
        "heat.engine.rsrc_defn:ResourceDefinition.dep_attrs",
        "heat.engine.rsrc_defn:ResourceDefinition.required_resource_names",
    ],
)
def test_the_work_of_validation_grows_with_the_template_and_no_faster(bench, parse, path):
    def calls(size):
        ports = {f"port{i}": t.neutron("Port", network=t.ref("net")) for i in range(size)}
        stack = parse(t.hot(**t.private_network(), **ports, **values(size)["resources"]))
        return calls_of(path, stack.validate)

    assert 0 < calls(40) <= 2 * calls(20)


def test_a_passed_lookup_lasts_for_one_validation(bench, monkeypatch):
    from heat.engine import stack
    from heat.engine.clients.os import neutron

    find = mock.Mock(return_value=NETWORK)
    monkeypatch.setattr(neutron.NeutronClientPlugin, "find_resourceid_by_name_or_id", find)
    source = t.hot(**{f"port{i}": t.neutron("Port", network="private", name=str(i)) for i in range(5)})
    for validations in (1, 2):
        stack.Stack(bench.context, "ports", bench.template(copy.deepcopy(source))).validate()
        assert find.call_count == validations


def test_nothing_outlives_its_stack(bench, parse):
    stack = parse(t.hot(port=t.neutron("Port", network=t.ref("net")), **t.private_network()))
    stack.validate()
    worker = as_a_worker(bench, bench.create(values(2)), "v0")
    remains = [weakref.ref(each) for each in (stack, stack.defn, stack["subnet"], *worker)]
    del stack, worker
    gc.collect()
    assert [each() for each in remains] == [None] * len(remains)


def test_a_key_is_compiled_again_if_another_thread_got_in_the_way(registry):
    from heat.engine import sync_point

    keys = {("networks", 0): 1, ("show", "id"): 2}
    stored = sync_point.serialize_input_data(keys)
    mismatch = SystemError("AST constructor recursion depth mismatch")
    with mock.patch("ast.literal_eval", side_effect=[mismatch, ("networks", 0), mismatch, ("show", "id")]):
        assert sync_point.deserialize_input_data(stored) == keys


def test_a_heat_that_seeks_other_types_does_not_get_the_fix(registry, monkeypatch):
    from heat_fixes.fixes.engine.fast_templates import implicit_edges

    monkeypatch.setattr(implicit_edges, "SOUGHT", implicit_edges.SOUGHT[:-1])
    with pytest.raises(LookupError, match="OS::Neutron::Subnet"):
        implicit_edges.each_resource_is_asked()


def test_only_finished_threads_leave_their_group(registry):
    from heat.engine import service

    release = threading.Event()
    finished, running = threading.Thread(target=int), threading.Thread(target=release.wait)
    finished.start()
    finished.join()
    running.start()
    manager = service.ThreadGroupManager()
    group = manager.groups["stack"] = mock.MagicMock(threads=[finished, running])
    try:
        manager.start("stack", int)
    finally:
        release.set()
    assert group.threads == [running]
