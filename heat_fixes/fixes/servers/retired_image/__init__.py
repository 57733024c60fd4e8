# SPDX-License-Identifier: Apache-2.0
"""A stack can still be updated after the image, flavor, key pair or snapshot behind a server or a volume has gone.

Symptom: "No images matching ...", for a server or a volume that stays as it is. Its group cannot even shrink.
Cause: each update validates and looks up each image again, although only a new server or volume needs it.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

from heat.common import exception

from heat_fixes import Effect, Fix, FixLog, Origin, cloud_errors, passive, runs
from heat_fixes.fixes.servers.retired_image import replacement
from heat_fixes.heatlib import database, failures, retry
from heat_fixes.heatlib.classes import Properties, Resource, ResourceDefinition, Row
from heat_fixes.heatlib.templates import exemptions, references
from heat_fixes.heatlib.templates.references import Location, Reference

LOG = FixLog("retired_image")
NEEDED_TO_BOOT = [
    Reference("", "image"),
    Reference("", "flavor"),
    Reference("", "key_name"),
    Reference("", "block_device_mapping.*.snapshot_id"),
    Reference("", "block_device_mapping_v2.*.image", "image_id"),
    Reference("", "block_device_mapping_v2.*.snapshot_id"),
]
VOLUME_SOURCES = [
    Reference("", "image", "imageRef"),
    Reference("", "backup_id"),
    Reference("", "snapshot_id"),
    Reference("", "source_volid"),
]


class Source(NamedTuple):
    """A value that is needed only to create a resource, and that an update leaves as it is."""

    path: list[str]  # in the schema
    location: Location  # in the properties
    text: str


class OutlivesItsImage(Resource):
    """A server whose image, flavor, key pair and snapshots need not exist any more."""

    # Heat calls the methods that read these without the definitions.
    _booted_from: Sequence[str] = ()  # from validate, for _validate_image_flavor
    _not_found: Sequence[str] = ()  # from _prepare_update_props, for prepare_for_replace

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed as refusal:
            if not cloud_errors.is_outage(refusal):
                with LOG.guard(self):
                    row = _stored_row(self)
                    # A server that may be replaced needs them all, as on stock Heat.
                    if row and not replacement.is_possible(self, row):
                        sources = _unchanged(NEEDED_TO_BOOT, self.t, database.properties_of(row))
                        self._booted_from = _exempt(self.properties, sources)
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
            sources = _unchanged(NEEDED_TO_BOOT, after, self._stored_properties_data) if self.resource_id else []
            lost = [source for source in sources if not _is_found(after_props, source.path[0])]
        self._not_found = _exempt(after_props, lost)
        for source in lost:
            key = ".".join(map(str, source.location))
            after_props.translation.resolved_translations[key] = source.text
            before_props.translation.resolved_translations[key] = source.text
        if self._not_found and runs.is_real(self.stack):
            LOG.changed(self, "goes on without its " + ", ".join(self._not_found))
        return after_props, before_props

    def prepare_for_replace(self) -> None:
        """Heat is about to detach the ports, for a cause that the templates did not show."""
        if self._not_found:
            raise exception.Error(f"This server would be replaced, and its {self._not_found[0]} cannot be found.")
        super().prepare_for_replace()


class OutlivesItsSource(Resource):
    """A volume. If it is replaced after all, its successor is refused, which takes nothing from it."""

    def validate(self) -> Any:
        try:
            return super().validate()
        except exception.StackValidationFailed as refusal:
            row = None if cloud_errors.is_outage(refusal) else _stored_row(self)
            if not (row and _exempt(self.properties, _unchanged(VOLUME_SOURCES, self.t, database.properties_of(row)))):
                raise
        return super().validate()

    @passive
    def _prepare_update_props(self, after: ResourceDefinition, before: ResourceDefinition) -> Any:
        after_props, before_props = super()._prepare_update_props(after, before)
        _exempt(after_props, _unchanged(VOLUME_SOURCES, after, self._stored_properties_data))
        return after_props, before_props


def _stored_row(resource: Resource) -> Row | None:
    return database.current_row(database.id_of(resource.stack), resource.name, resource.stack.t.id)


def _unchanged(needed: Sequence[Reference], definition: ResourceDefinition, stored: Any) -> list[Source]:
    found = []
    for reference in needed:
        had = {references.positions(location): value for location, value in reference.find(stored)}
        path = reference.spellings[0]
        for location, value in reference.find(references.raw_properties(definition)):
            text = references.constant(value)
            if text and isinstance(text, str) and had.get(references.positions(location)) == text:
                found.append(Source(path, (*location[:-1], path[-1]), text))
    return found


def _exempt(properties: Properties, sources: Sequence[Source]) -> list[str]:
    """Let each source pass its constraints, and return the names of the properties that have one."""
    for source in sources:
        exemptions.exempt(properties, source.path, source.text)
    return list(dict.fromkeys(source.path[0] for source in sources))


def _is_found(properties: Properties, key: str) -> bool:
    """Reading an image or a flavor looks it up, as the update would next. The others have only their constraints."""
    try:
        retry.call(properties._get_property_value, key, validate=key not in ("image", "flavor"))
    except (ValueError, exception.StackValidationFailed) as error:
        cloud_errors.raise_if_outage(error)
        return False
    return True


# `needed` would take a database, so it acts only after a refusal.
FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("An update looks up the image of each server that stays"),
    mixins={"OS::Nova::Server": OutlivesItsImage, "OS::Cinder::Volume": OutlivesItsSource},
    requires=[
        "heat.engine.properties:Properties._get_property_value",
        "heat.engine.resource:Resource._stored_properties_data",
        "heat.engine.translation:Translation.resolved_translations",
    ],
    # It looks an image up once names are translated.
    runs_before=["same_stack_names"],
)
