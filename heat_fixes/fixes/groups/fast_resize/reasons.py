# SPDX-License-Identifier: Apache-2.0
"""Look through each member, to any depth, for a reason to update it. What cannot be told is such a reason."""

from __future__ import annotations

import collections
import copy
import datetime
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Sequence

from heat.common import template_format
from heat.engine import environment, template_files
from heat.engine.resources import template_resource
from oslo_serialization import jsonutils

from heat_fixes import cloud_errors
from heat_fixes.fixes.groups.fast_resize import kinds
from heat_fixes.fixes.groups.fast_resize.members import Node
from heat_fixes.heatlib import database, groups, journal, stock
from heat_fixes.heatlib.classes import Environment, Row, Stack, StackResource, Template
from heat_fixes.heatlib.compat import cached_property
from heat_fixes.heatlib.templates import ancestors, references
from heat_fixes.heatlib.templates.index import TemplateIndex

REQUIRES = [
    "heat.engine.environment:get_child_environment",
    "heat.engine.hot.template:HOTemplate20130523.param_schemata",
    "heat.engine.stack:Stack.user_creds_id",
    "heat.engine.template_files:TemplateFiles",
]
# A resource in ROLLBACK_COMPLETE was never created.
SETTLED_ACTIONS = ("CREATE", "UPDATE", "CHECK", "RESUME", "SNAPSHOT", "ADOPT")
# A nested stack whose update began later than this after its resource's was updated by somebody else.
HANDING_ON = datetime.timedelta(seconds=5)


class Part(NamedTuple):
    """A member or a resource in one, with the template that it is in."""

    member: str
    node: Node
    tmpl: Template
    cls: Any


class Inspector:
    def __init__(self, group_stack: Stack, old: Template, new: Template) -> None:
        self.stack, self.old, self.new = group_stack, old, new
        self.parts: list[Part] = []  # those that have passed the checks which need no properties
        # The members of a group are alike, so each of these is asked the same many times.
        for name in ("_template", "_class", "_attributes_read", "_has_the_files", "_is_of_its_file"):
            setattr(self, name, _remembering(getattr(self, name)))

    def reasons_to_update(self, members: Sequence[Node]) -> dict[str, str]:
        """Return a reason for each member that has one, by its name."""
        counts = collections.Counter(each.row.name for each in members)
        found = {name: "its last update did not finish" for name, count in counts.items() if count > 1}
        for member in members:
            reason = next(self._reasons_for(member), None)
            if reason:
                found.setdefault(member.row.name, reason)
        parts = [part for part in self.parts if part.member not in found]
        for name, reason in self._reasons_in_properties(parts, members):
            found.setdefault(name, reason)
        return found

    def _reasons_for(self, member: Node) -> Iterator[str]:
        if member.row.current_template_id != self.old.id:
            yield "its last update did not finish"
        if any(changed >= _last_change(member.row) for changed in self._changes_to_named_resources):
            yield "something that it names has changed since its last update"
        yield from self._reasons_in(member.row.name, member, self.new)

    def _reasons_in(self, member: str, node: Node, tmpl: Template) -> Iterator[str]:
        row = node.row
        if not _is_settled(row) or row.engine_id:
            yield f"{row.name} is {row.action}_{row.status}"
        # A late message about the row that it replaces would purge a row that is not in the traversal.
        if row.replaced_by or row.replaces:
            yield f"the replacement of {row.name} is not finished"
        if row.id in self._rows_with_a_journal:
            yield f"{row.name} has something to repair"
        cls, reason = self._class(tmpl, row.name)
        if reason:
            yield f"{row.name} {reason}"
        self.parts.append(Part(member, node, tmpl, cls))
        if issubclass(cls, StackResource):
            yield from self._reasons_below(member, node, tmpl, cls)

    def _reasons_below(self, member: str, node: Node, tmpl: Template, cls: type) -> Iterator[str]:
        name, nested = node.row.name, node.nested
        if nested is None or not (_is_settled(nested) or (nested.action, nested.status) == ("ROLLBACK", "COMPLETE")):
            yield f"the stack of {name} is not complete"
            return
        if nested.user_creds_id != self.stack.user_creds_id:
            yield f"another user's update has replaced the trust that {name} has"
        surroundings = {**nested.environment, "parameters": {}, "encrypted_param_names": []}
        inner = self._template(nested.template, jsonutils.dumps(surroundings))
        if issubclass(cls, template_resource.TemplateResource):
            info = tmpl.env.get_resource_info(_written_type(tmpl, name), name)
            if info.template_name not in self.new.files or info.template_name.startswith(("http:", "https:")):
                yield f"the template of {name} is fetched by URL"
            if not self._is_of_its_file(inner, info.template_name):
                yield f"the stack of {name} has another template than its file"
        else:
            info = None
            if nested.updated_at and nested.updated_at > (node.row.updated_at or datetime.datetime.min) + HANDING_ON:
                yield f"the stack of {name} may have been updated directly"
        expected = environment.get_child_environment(tmpl.env, {}, item_to_remove=info, child_resource_name=name)
        if not (groups.same_environment(expected, inner.env) and self._has_the_files(nested.files_id)):
            yield f"the stack of {name} has another environment or other files than its parent"
        for child in node.children:
            if child.row.current_template_id != nested.raw_template_id:
                yield f"the last update of {child.row.name} did not finish"
            yield from self._reasons_in(member, child, inner)
        yield from self._reasons_in_attributes(inner, {child.row.name: child.row for child in node.children})

    def _reasons_in_attributes(self, tmpl: Template, rows: Mapping[str, Row]) -> Iterator[str]:
        for arguments, is_for_a_resource in self._attributes_read(tmpl):
            if not isinstance(arguments, list) or [type(each) for each in arguments[:2]] != [str, str]:
                yield "it reads attributes that its template does not name"
            elif arguments[0] in rows:  # or its condition is false
                name, attribute, *path = arguments
                cls, _ = self._class(tmpl, name)
                must_be_there = is_for_a_resource and not issubclass(cls, StackResource)
                if not kinds.can_be_stored(cls, attribute) or (
                    must_be_there and not kinds.is_stored(rows[name], attribute, *path)
                ):
                    yield f"it reads an attribute of {name} that Heat has not stored"

    def _reasons_in_properties(self, parts: Sequence[Part], members: Sequence[Node]) -> Iterator[tuple[str, str]]:
        ports = [part for part in parts if stock.type_of(part.cls) == "OS::Neutron::Port"]
        nested = [part for part in parts if issubclass(part.cls, template_resource.TemplateResource)]
        rows = database.rows_by_id([part.node.row.id for part in [*ports, *nested]])
        properties = {key: database.properties_of(row) for key, row in rows.items()}
        for part in nested:
            if not are_the_parameters(properties[part.node.row.id], self._parameters(part.node)):
                yield part.member, f"the stack of {part.node.row.name} may have other parameters than it is given"
        ports = [part for part in ports if groups.always_replaced(properties[part.node.row.id])]
        if not ports:
            return
        # Only a class that keeps such ports has this method. Any other replaces them on every update.
        find_whole: Any = getattr(ports[0].cls, "rows_that_need_no_update", lambda *_: set())
        member_of = {node.row.id: member.row.name for member in members for node in member.walk()}
        try:
            whole = find_whole(self.stack.context, [rows[part.node.row.id] for part in ports], member_of)
        except Exception as error:
            if not cloud_errors.is_from_the_cloud(error):
                raise
            whole = set()  # each member's own update then asks, and fails with the cloud's reason
        for part in ports:
            if part.node.row.id not in whole:
                yield part.member, f"{part.node.row.name} has REPLACE_ALWAYS, and may be replaced or repaired"

    def _parameters(self, node: Node) -> Mapping[str, Any]:
        nested: Any = node.nested
        if nested.environment.get("encrypted_param_names"):
            return Template.load(self.stack.context, nested.raw_template_id).env.params
        return nested.environment["parameters"]

    def _template(self, source: str, surroundings: str) -> Template:
        return Template(jsonutils.loads(source), files=self.new.files, env=Environment(jsonutils.loads(surroundings)))

    def _class(self, tmpl: Template, name: str) -> tuple[Any, str | None]:
        """Return a resource's class, and a reason to update any resource with that name in that template."""
        written = _written_type(tmpl, name)
        cls = groups.class_in(tmpl, name)
        if kinds.has_hooks(tmpl, name):
            return cls, "has a hook or restricted actions"
        if any(map(kinds.is_mapped_by_the_operator, [written, *self._targets_of_aliases])):
            return cls, "has a type from environment.d"
        return cls, "may have work to do on every update" if kinds.has_work_on_every_update(cls) else None

    def _attributes_read(self, tmpl: Template) -> list[tuple[Any, bool]]:
        """Return the arguments of each `get_attr`, and whether it is in a resource."""
        sections = ((tmpl.RESOURCES, True), (tmpl.OUTPUTS, False))
        return [(each, flag) for section, flag in sections for each in kinds.attributes_read_in(tmpl.t.get(section))]

    def _has_the_files(self, files_id: int | None) -> bool:
        files = template_files.TemplateFiles(files_id or {})
        return all(files.get(name) == content for name, content in self.new.files.items())

    def _is_of_its_file(self, stored: Template, file: str) -> bool:
        source = template_format.parse(self.new.files[file])
        return bool(_with_defaults(source, stored.env) == _with_defaults(stored.t, stored.env))

    @cached_property
    def _targets_of_aliases(self) -> set[str]:
        return set(references.strings_in(self.new.env.user_env_as_dict()["resource_registry"]))

    @cached_property
    def _rows_with_a_journal(self) -> set[int]:
        top_id = self.stack.root_stack_id()
        return {row.id for row in database.rows_with_data(top_id, journal.PREFIX)}

    @cached_property
    def _changes_to_named_resources(self) -> list[datetime.datetime]:
        """A name stays the same in the members' definition when what it means is replaced."""
        changes = []
        for stack, name in ancestors.above(self.stack):
            index = TemplateIndex.of(stack)
            if name not in index.resources:
                continue
            for target in index.own_names(name).values():
                row = database.current_row(stack.id, target, stack.t.id)
                if row:
                    changes.append(_last_change(row))
        return changes


def are_the_parameters(properties: Mapping[str, Any], parameters: Mapping[str, Any]) -> bool:
    """Heat gives a nested stack its resource's properties, with each list joined and each scalar in its type."""

    def is_same(value: Any, parameter: Any) -> bool:
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        return bool(value == parameter or text == str(parameter) or (value is None and not parameter))

    has_no_others = parameters.keys() <= properties.keys()
    return has_no_others and all(is_same(value, parameters.get(key)) for key, value in properties.items())


def _remembering(function: Callable[..., Any]) -> Callable[..., Any]:
    """Do as `lru_cache`, which takes no template. The inspector keeps each one alive, so its `id` stays its own."""
    answers: dict[Any, Any] = {}

    def remembered(*args: Any) -> Any:
        key = tuple(id(each) if isinstance(each, Template) else each for each in args)
        if key not in answers:
            answers[key] = function(*args)
        return answers[key]

    return remembered


def _written_type(tmpl: Template, name: str) -> str:
    return tmpl.t[tmpl.RESOURCES][name][tmpl.RES_TYPE]


def _with_defaults(source: Any, env: Environment) -> Any:
    """Heat writes `parameter_defaults` into a template when it reads the parameters, and stores it so."""
    tmpl = Template(copy.deepcopy(source))
    tmpl.param_schemata(env.param_defaults)
    return tmpl.t


def _last_change(row: Row) -> datetime.datetime:
    """Some databases keep whole seconds."""
    return (row.updated_at or row.created_at).replace(microsecond=0, tzinfo=None)


def _is_settled(row: Row) -> bool:
    return row.status == "COMPLETE" and row.action in SETTLED_ACTIONS
