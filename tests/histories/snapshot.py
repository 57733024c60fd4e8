# SPDX-License-Identifier: Apache-2.0
"""Heat's rows and the cloud's objects at one moment. All that is taken from Heat is which ID a path stands for."""

import dataclasses
import functools

from tests.histories import inventory, resource_types as rt


@dataclasses.dataclass
class Snapshot:
    stacks: list
    rows: list
    objects: dict
    labels: dict  # the ID of each outside thing
    data: str = ""  # of all resources
    types: dict = dataclasses.field(default_factory=dict)  # each type that a path has had

    def members(self, group):
        """Return the names of a group's members."""
        below = [row.path.rpartition("/") for row in self.rows if not row.is_replaced]
        return sorted({name for parent, _, name in below if parent == group})

    @functools.cached_property
    def owners(self):
        """The rows that stand for an object. An attachment, a route set and an external resource only borrow an ID."""
        rows = [row for row in self.rows if row.physical_id and row.physical_id not in self.labels.values()]
        return [row for row in rows if {rt.ATTACHMENT, rt.ROUTE_SET}.isdisjoint(self.types.get(row.path, ()))]

    @functools.cached_property
    def paths(self):
        """The path or the label of each ID."""
        return {
            **{row.physical_id: row.path for row in self.owners},
            **{key: name for name, key in self.labels.items()},
        }

    def ids_at(self, path):
        """Return the IDs that a path or a label stands for, with the current one last."""
        if path in self.labels:
            return [self.labels[path]]
        rows = sorted((row for row in self.owners if row.path == path), key=lambda row: not row.is_replaced)
        return [row.physical_id for row in rows]

    def id_at(self, path):
        return next(reversed(self.ids_at(path)), None)

    def describe(self, key, more_paths=None):
        """Return {aspect: [text]} for an ID, which is empty if the cloud has no such object."""
        if key not in self.objects:
            return {}
        return inventory.Description(self.objects, {**(more_paths or {}), **self.paths}).of(key)

    def state(self):
        """Return what must stand still before the snapshot is believed."""
        return self.stacks, self.rows, {key: self.describe(key) for key in self.objects}
