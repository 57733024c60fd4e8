# SPDX-License-Identifier: Apache-2.0
"""A history is plain JSON: {"files": {FILE: {RESOURCE: SNIPPET}}, "steps": [STEP], ...}.

A snippet is HOT, with two more functions, so that one history runs in any project:

    {"own": RESOURCE, "by": "resource" or "name"}     a resource of the same file
    {"outside": THING, "by": "id" or "name"}          something that the project has besides the stack

A step may have "back", "purge", "meddle", "check", "mark" and "edits", which happen in that order. "back" undoes the
last step that had edits, "purge" deletes the events, and "check" has the calls that fail during a `stack check`.
The step then sends its "signal", or with "adopt" abandons and adopts the stack. Otherwise it sends an update, with
"converge", "rollback", a "fault", and the kind of object whose "quota" is full meanwhile.

With "starts_on_stock", stock Heat creates the stack. With "recovers", a stack that has failed in the end is sent its
last good template before the delete.
"""

import copy
import functools
import json
import operator

TOP, MEMBER, INNER, OUTER = "top", "member.yaml", "inner.yaml", "outer.yaml"
# What reaches a member besides its template: the content of a file, and the parameter defaults.
SURROUNDINGS = "surroundings"
# The surroundings may have this too: the `hooks` or `restricted_actions` of each resource with a name, at any depth.
GUARDS = "guards"
PARAMETERS = {
    MEMBER: ("network", "subnet", "firewall", "reserved", "pool", "label", "default"),
    OUTER: ("network", "subnet", "firewall", "reserved", "pool", "label"),
    INNER: ("port",),
}
# Each template has the condition "switched", which follows this parameter's default.
SWITCH = "switch"
LABEL = {"list_join": ["-", [{"get_file": "motd"}, {"get_param": "default"}]]}
OUTPUTS = {MEMBER: {"label": {"value": LABEL}}, OUTER: {"label": {"value": {"get_attr": ["group", "current_size"]}}}}


def with_surroundings(files):
    """Complete some templates to the files of a history."""
    return {**files, SURROUNDINGS: {"motd": "", "default": "", SWITCH: True}}


def own(resource, by="resource"):
    return {"own": resource, "by": by}


def outside(thing, by="id"):
    return {"outside": thing, "by": by}


def nodes(value, trail=()):
    """Yield each part of a JSON value, with the keys that lead to it."""
    yield trail, value
    if isinstance(value, dict):
        for key, child in value.items():
            yield from nodes(child, (*trail, key))
    elif isinstance(value, list):
        for position, child in enumerate(value):
            yield from nodes(child, (*trail, position))


def references(value, function):
    return [(trail, node) for trail, node in nodes(value) if isinstance(node, dict) and function in node]


def edited(files, edits):
    """Apply edits: ["set", PATH, VALUE], ["drop", PATH] and ["rename", [FILE, RESOURCE], NEW].

    One whose place is gone does nothing, so that a history stays playable while it is shrunk.
    """
    files = copy.deepcopy(files)
    for verb, (*parents, last), *argument in copy.deepcopy(edits):
        try:
            holder = functools.reduce(operator.getitem, parents, files)
            if verb == "set":
                holder[last] = argument[0]
            elif verb == "drop":
                del holder[last]
            else:
                _rename(holder, last, argument[0])
        except (KeyError, IndexError, TypeError):
            continue
    return files


def _rename(resources, old, new):
    resources[new] = resources.pop(old)
    for _, reference in references(resources, "own"):
        if reference["own"] == old:
            reference["own"] = new
    for _, attribute in references(resources, "get_attr"):
        if attribute["get_attr"][0] == old:
            attribute["get_attr"][0] = new
    for snippet in resources.values():
        snippet["depends_on"] = [new if name == old else name for name in snippet["depends_on"]]


def files_of_each_step(history):
    """Yield each step, with the files that it sends."""
    files = earlier = history["files"]
    for step in history["steps"]:
        if step.get("back"):
            files = earlier
        if step["edits"]:
            earlier, files = files, edited(files, step["edits"])
        yield step, files


def name_given(reference, resources):
    """Return the name by which a template refers to a resource of its own, or None if it uses get_resource."""
    name = resources.get(reference["own"], {}).get("properties", {}).get("name")
    return name if reference["by"] == "name" else None


def request(files, find_outside):
    """Return the body of a create or an update."""
    surroundings, templates = files[SURROUNDINGS], {}
    for file in files.keys() - {SURROUNDINGS}:
        parameters = {name: {"type": "string", "default": ""} for name in PARAMETERS.get(file, ())}
        templates[file] = {
            "heat_template_version": "2018-08-31",
            "parameters": {**parameters, SWITCH: {"type": "boolean"}},
            "conditions": {"switched": {"get_param": SWITCH}},
            "resources": _written(files[file], find_outside),
            "outputs": OUTPUTS.get(file, {}),
        }
    template = templates.pop(TOP)
    contents = {file: json.dumps(each) for file, each in templates.items()}
    return {
        "template": template,
        "files": {"motd": surroundings["motd"], **contents},
        "environment": {
            "parameter_defaults": {key: surroundings[key] for key in ("default", SWITCH)},
            "resource_registry": {"resources": _at_each_depth(surroundings.get(GUARDS, {}))},
        },
    }


def _at_each_depth(guards, depth=4):
    return {**guards, "*": _at_each_depth(guards, depth - 1)} if guards and depth else guards


def _written(resources, find_outside):
    def write(node):
        if isinstance(node, list):
            return [write(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "outside" in node:
            return find_outside(node["outside"], node["by"])
        if "own" in node:
            return name_given(node, resources) or {"get_resource": node["own"]}
        return {key: write(value) for key, value in node.items()}

    written = {name: write(snippet) for name, snippet in resources.items()}
    for snippet in written.values():
        snippet["depends_on"] = [name for name in snippet["depends_on"] if name in resources]
    return written
