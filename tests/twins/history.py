# SPDX-License-Identifier: Apache-2.0
"""A history is plain JSON: {"files": {FILE: {RESOURCE: SNIPPET}}, "steps": [STEP], ...}.

A snippet is HOT, with two more functions, so that one history runs in any project:

    {"own": RESOURCE, "by": "resource" or "name"}     a resource of the same file
    {"outside": THING, "by": "id" or "name"}          something that the project has besides the stack

A step may have "hand_over", "meddle", "mark" and "edits", which happen in that order. It then sends its "signal",
or else an update, with "converge" and "rollback".
"""

import copy
import functools
import json
import operator

TOP, MEMBER, INNER, OUTER = "top", "member.yaml", "inner.yaml", "outer.yaml"
# What reaches a member besides its template: the content of a file, and a parameter default.
SURROUNDINGS = "surroundings"
PARAMETERS = {
    MEMBER: ("network", "subnet", "firewall", "reserved", "label", "default"),
    OUTER: ("network", "subnet", "firewall", "reserved", "label"),
    INNER: ("port",),
}
LABEL = {"list_join": ["-", [{"get_file": "motd"}, {"get_param": "default"}]]}
OUTPUTS = {MEMBER: {"label": {"value": LABEL}}, OUTER: {"label": {"value": {"get_attr": ["group", "current_size"]}}}}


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


def request(files, find_outside, with_names=True):
    """Return the body of a create or an update. Without names, each own name is written as get_resource."""
    templates = {}
    for file, resources in files.items():
        if file != SURROUNDINGS:
            templates[file] = {
                "heat_template_version": "2018-08-31",
                "parameters": {name: {"type": "string", "default": ""} for name in PARAMETERS.get(file, ())},
                "resources": _written(resources, find_outside, with_names),
                "outputs": OUTPUTS.get(file, {}),
            }
    template = templates.pop(TOP)
    contents = {file: json.dumps(each) for file, each in templates.items()}
    return {
        "template": template,
        "files": {"motd": files[SURROUNDINGS]["motd"], **contents},
        "environment": {"parameter_defaults": {"default": files[SURROUNDINGS]["default"]}},
    }


def _written(resources, find_outside, with_names):
    def write(node):
        if isinstance(node, list):
            return [write(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "outside" in node:
            return find_outside(node["outside"], node["by"])
        if "own" not in node:
            return {key: write(value) for key, value in node.items()}
        name = resources.get(node["own"], {}).get("properties", {}).get("name")
        if node["by"] == "name" and name and with_names:
            return name
        return {"get_resource": node["own"]}

    written = {name: write(snippet) for name, snippet in resources.items()}
    for snippet in written.values():
        snippet["depends_on"] = [name for name in snippet["depends_on"] if name in resources]
    return written
