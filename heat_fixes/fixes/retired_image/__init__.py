# SPDX-License-Identifier: Apache-2.0
"""A stack can still be updated after the image, flavor or key pair of one of its servers has gone.

Symptom: "No images matching ...", for a server that stays as it is. Its group cannot even shrink.
Cause: each update validates and looks up each server's image again, although only a new server needs it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Mapping, Sequence

from heat.common import exception
from heat.engine import resource

from heat_fixes import Fix, FixLog, Origin, passive, runs
from heat_fixes.helpers import database, exemptions, references

if TYPE_CHECKING:
    from heat_fixes.heat_classes import Properties, ResourceDefinition, Server

LOG = FixLog("retired_image")
NEEDED_TO_BOOT = ("image", "flavor", "key_name")


class OutlivesItsImage(resource.Resource):
    """A server that is not asked again for what it was booted from."""

    # Heat calls the methods that read these without the definitions.
    _booted_from: Mapping[str, str] = {}  # from validate, for _validate_image_flavor
    _not_found: Sequence[str] = ()  # from _prepare_update_props, for prepare_for_replace

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed:
            with LOG.guard(self):
                self._booted_from = _unchanged(self.t, _stored_properties(self))
                for key, text in self._booted_from.items():
                    exemptions.exempt(self.properties, [key], text)
            if not self._booted_from:
                raise
        return super().validate()

    def _validate_image_flavor(self, image: str, flavor: str) -> None:
        if not {"image", "flavor"} <= set(self._booted_from):  # Heat would refuse an image that is deactivated
            super()._validate_image_flavor(image, flavor)

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        after_props, before_props = super()._prepare_update_props(after, before)
        with LOG.guard(self):
            unchanged = _unchanged(after, self._stored_properties_data or {}) if self.resource_id else {}
            self._not_found = [key for key in unchanged if not _is_found(after_props, key)]
            for key in self._not_found:
                exemptions.exempt(after_props, [key], unchanged[key])
                after_props.translation.resolved_translations[key] = unchanged[key]
                before_props.translation.resolved_translations[key] = unchanged[key]
            if self._not_found and runs.is_real(self.stack):
                LOG.changed(self, "goes on without its " + ", ".join(self._not_found))
        return after_props, before_props

    def prepare_for_replace(self) -> None:
        """Heat is about to detach the ports. Stock Heat would have refused the update before that."""
        if self._not_found:
            raise exception.Error(f"This server would be replaced, and its {self._not_found[0]} cannot be found.")
        super().prepare_for_replace()


def _stored_properties(server: Server) -> Mapping[str, Any]:
    stack = server.stack
    # The copy of a stack that an update validates has its ID only as a parameter.
    row = database.current_row(stack.parameters[stack.parameters.PARAM_STACK_ID], server.name, stack.t.id)
    return database.properties_of(row) if row else {}


def _unchanged(definition: ResourceDefinition, stored: Mapping[str, Any]) -> dict[str, str]:
    written = references.raw_properties(definition)
    found = {}
    for key in NEEDED_TO_BOOT:
        if stored.get(key) and references.constant_at(written, key) == stored[key]:
            found[key] = stored[key]
    return found


def _is_found(properties: Properties, key: str) -> bool:
    """Reading an image or a flavor looks it up, as the update would next. A key pair has only its constraint."""
    try:
        properties._get_property_value(key, validate=key == "key_name")
    except (ValueError, exception.StackValidationFailed):
        return False
    return True


# Nothing that needs no database shows whether Heat has the bug, so it acts only after a refusal.
FIX = Fix(
    "A stack can still be updated after the image, flavor or key pair of one of its servers has gone.",
    origin=Origin("An update looks up the image of each server that stays"),
    mixins={"OS::Nova::Server": OutlivesItsImage},
    requires=[
        "heat.engine.properties:Properties._get_property_value",
        "heat.engine.resource:Resource._stored_properties_data",
        "heat.engine.translation:Translation.resolved_translations",
        database,
        exemptions,
        runs,
    ],
    probes="heat_fixes.probes.retired_image:PROBES",
)
