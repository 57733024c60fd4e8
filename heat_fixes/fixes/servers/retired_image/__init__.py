# SPDX-License-Identifier: Apache-2.0
"""A stack can still be updated after the image, flavor or key pair of one of its servers has gone.

Symptom: "No images matching ...", for a server that stays as it is. Its group cannot even shrink.
Cause: each update validates and looks up each server's image again, although only a new server needs it.
"""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from heat.common import exception

from heat_fixes import Fix, FixLog, Origin, cloud_errors, passive, runs
from heat_fixes.fixes.servers.retired_image import replacement
from heat_fixes.heatlib import database, failures, retry
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition, Server
from heat_fixes.heatlib.templates import exemptions, references

LOG = FixLog("retired_image")
NEEDED_TO_BOOT = ("image", "flavor", "key_name")


class OutlivesItsImage(Resource):
    """A server whose image, flavor and key pair need not exist any more."""

    # Heat calls the methods that read these without the definitions.
    _booted_from: Mapping[str, str] = {}  # from validate, for _validate_image_flavor
    _not_found: Sequence[str] = ()  # from _prepare_update_props, for prepare_for_replace

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed as refusal:
            if not cloud_errors.is_outage(refusal):
                with LOG.guard(self):
                    self._booted_from = _exempt_what_it_was_booted_from(self)
            if not self._booted_from:
                raise
        return super().validate()

    def _validate_image_flavor(self, image: str, flavor: str) -> None:
        if not {"image", "flavor"} <= set(self._booted_from):  # Heat would refuse an image that is deactivated
            super()._validate_image_flavor(image, flavor)

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        after_props, before_props = super()._prepare_update_props(after, before)
        with failures.failing_the_update(LOG, self):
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
        """Heat is about to detach the ports, for a cause that the templates did not show."""
        if self._not_found:
            raise exception.Error(f"This server would be replaced, and its {self._not_found[0]} cannot be found.")
        super().prepare_for_replace()


def _exempt_what_it_was_booted_from(server: Server) -> dict[str, str]:
    """Return the properties that need not be found. A server that may be replaced needs them all, as on stock Heat."""
    row = database.current_row(database.id_of(server.stack), server.name, server.stack.t.id)
    unchanged = _unchanged(server.t, database.properties_of(row)) if row else {}
    if not (row and unchanged) or replacement.is_possible(server, row):
        return {}
    for key, text in unchanged.items():
        exemptions.exempt(server.properties, [key], text)
    return unchanged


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
        retry.call(properties._get_property_value, key, validate=key == "key_name")
    except (ValueError, exception.StackValidationFailed) as error:
        cloud_errors.raise_if_outage(error)
        return False
    return True


# `needed` would take a database, so it acts only after a refusal.
FIX = Fix(
    __doc__,
    origin=Origin("An update looks up the image of each server that stays"),
    mixins={"OS::Nova::Server": OutlivesItsImage},
    requires=[
        "heat.engine.properties:Properties._get_property_value",
        "heat.engine.resource:Resource._stored_properties_data",
        "heat.engine.translation:Translation.resolved_translations",
    ],
    # It looks an image up once names are translated.
    runs_before=["same_stack_names"],
)
