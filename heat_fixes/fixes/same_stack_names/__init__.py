# SPDX-License-Identifier: Apache-2.0
"""What a stack creates can be named by its name.

Symptom: "Unable to find network with name or id 'public_net'", though the same stack creates it.
Cause: constraints ask the cloud during validation, before the resource exists, and a name orders nothing.

Such a name gets an edge in the graph, passes the constraint, and is translated to the ID of the
stack's own resource. A name in a nested stack or a group's member reaches up in the same way.
Heat still stores the name, so neither installing nor removing looks like a change.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Collection, Mapping

from heat_fixes import Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.same_stack_names import edges, findings, own_names, properties_patch
from heat_fixes.fixes.same_stack_names.edges import add_edges
from heat_fixes.helpers import ordering, references, traversal

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Properties, Resource, ResourceDefinition
    from heat_fixes.helpers.template_index import Name

LOG = FixLog("same_stack_names")
# A test deletes a resource of each type, and fails if one that reads a name is missing here.
READ_NAMES_TO_DELETE = (
    "AWS::EC2::SubnetRouteTableAssociation",
    "OS::Neutron::ExtraRoute",
    "OS::Neutron::ExtraRouteSet",
    "OS::Neutron::FloatingIPAssociation",
    "OS::Neutron::NetworkGateway",
)


class KnowsOwnNames(edges.GivesNames):
    """Lets the names of the stack's own resources pass validation, and translates them to IDs."""

    # Filled as a create, an update or a delete starts. Heat asks for translation rules without saying which it is.
    _ids: Mapping[Name, str] = {}

    def validate_template(self) -> Any:
        with LOG.guard(self):
            properties_patch.exempt(self.properties, own_names.given_by(self))
        return super().validate_template()

    def reparse(self, client_resolve: bool = True) -> None:
        if client_resolve and self.action == self.INIT:
            with LOG.guard(self):
                self._ids = own_names.ids(self)
                _log_use(self, self._ids)
        super().reparse(client_resolve)

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        with LOG.guard(self):
            known = own_names.written_in(self, before)
            self._ids, before = own_names.ids_across_update(self, after, before)
            _log_use(self, self._ids.keys() - known)
        return super()._prepare_update_props(after, before)

    def translation_rules(self, properties: Properties) -> Any:
        rules = super().translation_rules(properties)
        if self._ids:
            with LOG.guard(self):
                return properties_patch.with_own_ids(rules or [], properties, self._ids)
        return rules

    def translate_properties(self, properties: Properties, *args: Any, **kwargs: Any) -> None:
        super().translate_properties(properties, *args, **kwargs)
        if self._ids:
            with LOG.guard(self):
                # A deprecated spelling is checked before it is translated.
                properties_patch.exempt(properties, self._ids)


class Server(KnowsOwnNames):
    """A server also checks that its image fits its flavor."""

    def _validate_image_flavor(self, image: str, flavor: str) -> None:
        with LOG.guard(self):
            # Heat would look the names up in the cloud, and find nothing or somebody else's. Nova checks on create.
            if any(name.reference.path in ("image", "flavor") for name in own_names.given_by(self)):
                return
        super()._validate_image_flavor(image, flavor)


class DeletesById(KnowsOwnNames):
    """For the types that need the ID of what they name in order to be deleted."""

    def delete(self) -> Any:
        with LOG.guard(self):
            self._ids = own_names.stored_ids(self)
        return super().delete()


def _log_use(resource: Resource, names: Collection[Name]) -> None:
    if names and runs.is_real(resource.stack):
        paths = sorted({name.reference.path for name in names})
        LOG.changed(resource, "resolved the name in " + ", ".join(paths))


def _a_name_orders_nothing() -> bool:
    net = {"type": "OS::Neutron::Net", "properties": {"name": "mine"}}
    floating_ip = {"type": "OS::Neutron::FloatingIP", "properties": {"floating_network": "mine"}}
    stack = stand_ins.stack(net=net, floating_ip=floating_ip)
    return not list(stack.dependencies.requires(stack["floating_ip"]))


FIX = Fix(
    "A stack can name the networks, subnets, routers, ports, security groups, flavors, keys and images that it makes.",
    origin=Origin("A floating IP cannot name a network of its own stack, and review 565639 was abandoned"),
    mixins={
        **dict.fromkeys(references.REFERENCES, KnowsOwnNames),
        "OS::Nova::Server": Server,
        **dict.fromkeys(READ_NAMES_TO_DELETE, DeletesById),
    },
    optional_types=references.OPTIONAL_TYPES,
    wrappers={ordering.GRAPH_COMPLETE: add_edges, **traversal.UnstoredEdges(LOG, edges.wanted).wrappers()},
    requires=[edges, own_names, properties_patch, runs, traversal],
    needed=_a_name_orders_nothing,
    borrows={"network_order": "a stack that names its own resources waits for subnets and router interfaces"},
    findings=findings.FINDINGS,
    probes="heat_fixes.probes.same_stack_names:PROBES",
)
