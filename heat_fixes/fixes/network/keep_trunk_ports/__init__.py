# SPDX-License-Identifier: Apache-2.0
"""A trunk keeps its ports through an update that is refused, and lets go of a subport that its stack deletes.

Symptoms: a subport is missing after a refused update. "Port ... is currently a subport" when a group shrinks. A
running server loses its address before Heat refuses to give its trunk another parent.
Causes: Heat removes subports before it adds the new ones, and never reads the trunk. A nested stack deletes its
port before the trunk is updated. A port is stripped for its replacement before the trunk is asked.
"""

from __future__ import annotations

from typing import Any, Mapping

from heat.common import exception
from neutronclient.common import exceptions as neutron_errors

from heat_fixes import Effect, Fix, FixLog, Origin, cloud_errors, stand_ins
from heat_fixes.fixes.network.keep_trunk_ports import subports
from heat_fixes.heatlib import database, failures, journal, removal, retry, rows, upkeep, verdicts
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition
from heat_fixes.heatlib.ports import given_ports, lookups

LOG = FixLog("keep_trunk_ports")
TRUNK = "OS::Neutron::Trunk"


@failures.repairs(journal.SUBPORTS, journal.PROPERTIES)
class ReadsItsSubports(failures.Repairable):
    """A trunk whose update starts from the subports that it has in Neutron."""

    properties: Properties

    def handle_update(self, json_snippet: ResourceDefinition, tmpl_diff: Any, prop_diff: dict[str, Any]) -> Any:
        def live() -> Any:
            return retry.call(self.client().show_trunk, self.resource_id)["trunk"]

        may_differ = self.SUB_PORTS in prop_diff or self._needs_repair
        prop_diff.pop(self.SUB_PORTS, None)
        changes = failures.with_unfinished_changes(self, json_snippet, prop_diff, live)
        listed = self.properties[self.SUB_PORTS] or []
        wanted = failures.new_properties(self, json_snippet)[self.SUB_PORTS] or []
        # Neutron changes no subport of a trunk that is disabled.
        is_being_disabled = changes.get(self.ADMIN_STATE_UP) is False
        if may_differ and is_being_disabled:
            _update_subports(self, listed, wanted)
        # Heat compares these with the new definition, and so finds no subport left to change.
        self.properties = json_snippet.properties(self.properties_schema, self.context)
        result = super().handle_update(json_snippet, tmpl_diff, changes)
        if may_differ and not is_being_disabled:
            _update_subports(self, listed, wanted)
        return result


class KnowsItsTrunk(Resource):
    """A port that may be a trunk's parent, or one of its subports."""

    def prepare_for_replace(self) -> None:
        trunk = _trunk_that_cannot_follow(self)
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


def _trunk_that_cannot_follow(port: Resource) -> str | None:
    """Return the name of the trunk that stays, and is to get the port's successor as its parent. In doubt, none."""
    live = lookups.port(port, port.resource_id) if port.resource_id and port.root_stack_id else None
    details = live and live.get("trunk_details")
    row = database.resource_with_id(port.root_stack_id, details["trunk_id"]) if details else None
    if row is None:
        return None
    plan = removal.Plan(port, row)
    stays = plan.fate is removal.Fate.STAYS and not plan.is_past_repair()
    return row.name if stays and given_ports.is_still_given(port, plan) else None


def _update_subports(trunk: Resource, listed: list[Mapping[str, Any]], wanted: list[Mapping[str, Any]]) -> None:
    own = {each[trunk.PORT] for each in listed} | set(journal.SUBPORTS.items(trunk))
    live = subports.present(trunk, trunk.resource_id)
    stale, missing = subports.changes(live, wanted, own)
    added = {each.port_id for each in missing} - {each.port_id for each in live}
    journal.SUBPORTS.record_each(trunk, [*((each.port_id, each) for each in stale), *dict.fromkeys(added).items()])
    subports.remove(verdicts.on_its_own(trunk), trunk.resource_id, stale)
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
        if port.resource_id not in given_ports.ports_in(database.properties_of(row), TRUNK):
            continue
        verdict = verdicts.on_leaving(port, row)
        if not (row.physical_id and verdict.is_allowed):
            continue
        entries = [each for each in subports.present(port, row.physical_id) if each.port_id == port.resource_id]
        if entries:
            # So its next update reads it, even if nothing differs.
            journal.SUBPORTS.record(rows.load(port.context, row), port.resource_id, entries[0])
            subports.remove(verdict, row.physical_id, entries)
            LOG.changed(port, f"leaves the trunk {row.name} in order to be deleted")
            return True
    return False


def _never_reads_the_trunk() -> bool:
    entry = {"port": "subport", "segmentation_type": "vlan", "segmentation_id": 1}
    trunk = stand_ins.resource(TRUNK, port="parent", sub_ports=[entry])
    trunk.handle_update(trunk.t.freeze(properties={"port": "parent"}), None, {"sub_ports": None})
    return [name for name, *_ in trunk.client().method_calls] == ["trunk_remove_subports"]


FIX = Fix(
    __doc__,
    effect=Effect.WRITES,
    origin=Origin("A trunk loses ports in a refused update, and keeps one that is being deleted"),
    mixins={TRUNK: ReadsItsSubports, "OS::Neutron::Port": KnowsItsTrunk},
    wrappers=upkeep.WRAPPERS,
    needed=_never_reads_the_trunk,
    # It refuses a replacement before they touch the port.
    runs_before=["delete_attached_ports", "keep_group_ports", "pass_on_addresses"],
)
