# SPDX-License-Identifier: Apache-2.0
"""A trunk keeps its ports through an update that is refused, and lets go of a subport that its stack deletes.

Symptoms: a subport is missing after a refused update. "Port ... is currently a subport" when a group shrinks. A
running server loses its address before Heat refuses to give its trunk another parent.
Causes: Heat removes subports before it adds the new ones, and never reads the trunk. A nested stack deletes its
port before the trunk is updated. A port is stripped for its replacement before the trunk is asked.
"""

from __future__ import annotations

import contextlib
from typing import Any, Mapping

from heat.common import exception
from neutronclient.common import exceptions as neutron_errors

from heat_fixes import Fix, FixLog, Origin, cloud_errors, stand_ins
from heat_fixes.fixes.network.keep_trunk_ports import parents, subports
from heat_fixes.heatlib import database, deletions, failures, replacements
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition
from heat_fixes.heatlib.ports import given_ports

LOG = FixLog("keep_trunk_ports")
ATTEMPTS = failures.Attempts("subports")  # each is a list of the IDs of ports that were being added or removed


class ReadsItsSubports(failures.Repairable):
    """A trunk whose update starts from the subports that it has in Neutron."""

    properties: Properties

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        if self.SUB_PORTS in prop_diff or self._needs_repair:
            wanted = failures.new_properties(self, json_snippet)[self.SUB_PORTS] or []
            _update_subports(self, wanted)
        # Heat compares these with the new definition, and so finds no subport left to change.
        self.properties = json_snippet.properties(self.properties_schema, self.context)
        prop_diff.pop(self.SUB_PORTS, None)
        changes = failures.with_unfinished_changes(self, json_snippet, prop_diff)
        return super().handle_update(json_snippet, tmpl_diff, changes)


class KnowsItsTrunk(Resource):
    """A port that may be a trunk's parent, or one of its subports."""

    def prepare_for_replace(self) -> None:
        trunk = parents.trunk_that_cannot_follow(self)
        if trunk:
            raise exception.Error(
                f"This port would be replaced, and the trunk {trunk} cannot get another parent. Give the trunk"
                " another name in the template, so that it is replaced too."
            )
        super().prepare_for_replace()

    def handle_delete(self) -> Any:
        try:
            return super().handle_delete()
        except neutron_errors.Conflict:
            if not _leave_own_trunk(self):
                raise
        return super().handle_delete()


def _update_subports(trunk: Resource, wanted: list[Mapping[str, Any]]) -> None:
    own = {each[trunk.PORT] for each in trunk.properties[trunk.SUB_PORTS] or ()}
    own.update(*ATTEMPTS.of(trunk))
    stale, missing = subports.changes(subports.present(trunk, trunk.resource_id), wanted, own)
    ATTEMPTS.add(trunk, sorted(each.port_id for each in [*stale, *missing]))
    subports.remove(trunk, trunk.resource_id, stale)
    try:
        subports.add(trunk, trunk.resource_id, missing)
    except Exception as error:
        if not cloud_errors.is_outage(error):  # after an outage, they may have been added
            with failures.undoing(LOG, trunk, "put its subports back"):
                subports.add(trunk, trunk.resource_id, stale)
                LOG.changed(trunk, "has its subports back, since the new ones were refused")
        raise


def _leave_own_trunk(port: Resource) -> bool:
    """Remove a port from the trunk that the same top stack has added it to, and return whether there was one."""
    for row in database.possible_users(port.root_stack_id, port.resource_id):
        if port.resource_id not in given_ports.ports_in(database.properties_of(row), parents.TRUNK):
            continue
        if not (row.physical_id and deletions.own_row(port, row.physical_id)):
            continue
        entries = [each for each in subports.present(port, row.physical_id) if each.port_id == port.resource_id]
        if entries:
            with contextlib.suppress(exception.NotFound), replacements.loaded(port.context, row) as trunk:
                ATTEMPTS.add(trunk, [port.resource_id])  # so its next update reads it, even if nothing differs
            subports.remove(port, row.physical_id, entries)
            LOG.changed(port, f"leaves the trunk {row.name} in order to be deleted")
            return True
    return False


def _never_reads_the_trunk() -> bool:
    entry = {"port": "subport", "segmentation_type": "vlan", "segmentation_id": 1}
    trunk = stand_ins.resource(parents.TRUNK, port="parent", sub_ports=[entry])
    trunk.handle_update(trunk.t.freeze(properties={"port": "parent"}), None, {"sub_ports": None})
    return [name for name, *_ in trunk.client().method_calls] == ["trunk_remove_subports"]


FIX = Fix(
    __doc__,
    origin=Origin("A trunk loses ports in a refused update, and keeps one that is being deleted"),
    mixins={parents.TRUNK: ReadsItsSubports, "OS::Neutron::Port": KnowsItsTrunk},
    needed=_never_reads_the_trunk,
    # It refuses a replacement before they touch the port.
    runs_before=["delete_attached_ports", "keep_group_ports", "pass_on_addresses"],
)
