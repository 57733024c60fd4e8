# SPDX-License-Identifier: Apache-2.0
"""A stack can name the networks, subnets, routers, ports, security groups, flavors, keys and images that it makes.

Symptom: "Unable to find network with name or id 'public_net'", though the same stack creates it.
Cause: constraints ask the cloud during validation, before the resource exists, and a name adds no dependency.

Fix: treat the name like get_resource. `own_names` finds the resource that has it, in this stack or one above.
`edges` adds the dependency. `properties_patch` lets the name pass validation, and translates it to the ID.

Heat still stores the name, so neither installing nor removing the fix looks like a change. In an update,
`name_history` finds the ID that the stored name meant.
"""

from typing import Any, Collection, Mapping

from heat_fixes import Effect, Fix, FixLog, Origin, passive, runs, stand_ins
from heat_fixes.fixes.network.same_stack_names import edges, own_names, properties_patch, scan
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition
from heat_fixes.heatlib.graph import traversal
from heat_fixes.heatlib.templates import references
from heat_fixes.heatlib.templates.index import Name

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
        LOG.changed(resource, "takes what its own stack has made for the name in " + ", ".join(paths))


def _name_adds_no_edge() -> bool:
    net = {"type": "OS::Neutron::Net", "properties": {"name": "mine"}}
    floating_ip = {"type": "OS::Neutron::FloatingIP", "properties": {"floating_network": "mine"}}
    stack = stand_ins.stack(net=net, floating_ip=floating_ip)
    return not list(stack.dependencies.requires(stack["floating_ip"]))


FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("A floating IP cannot name a network of its own stack, and review 565639 was abandoned"),
    mixins={
        **dict.fromkeys(references.REFERENCES, KnowsOwnNames),
        "OS::Nova::Server": Server,
        **dict.fromkeys(READ_NAMES_TO_DELETE, DeletesById),
    },
    optional_types=references.OPTIONAL_TYPES,
    wrappers={
        traversal.ALL_EDGES_KNOWN: traversal.adding(traversal.Rule(LOG, edges.add, edges.wanted)),
        **traversal.WRAPPERS,  # they order deletions by those edges, and keep them out of the database
    },
    needed=_name_adds_no_edge,
    borrows={"network_order": "a stack that names its own resources waits for subnets and router interfaces"},
    findings=scan.FINDINGS,
    risks=[
        "A name in a template means that stack's own resource, even if the project has another.",
    ],
)
