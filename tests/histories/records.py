# SPDX-License-Identifier: Apache-2.0
"""Read what Heat and Keystone have recorded about one project. Heat's API would hide replaced resources."""

import collections

from tests.cloud import database

STACKS = "SELECT id FROM stack WHERE tenant = :project AND deleted_at IS NULL"
RESOURCES = f"SELECT id FROM resource WHERE stack_id IN ({STACKS})"
HEAT_TABLES = (
    "stack WHERE tenant = :project",
    "user_creds WHERE tenant_id = :project",
    "raw_template WHERE id IN (SELECT raw_template_id FROM stack WHERE tenant = :project)",
    f"resource WHERE stack_id IN ({STACKS})",
    f"event WHERE stack_id IN ({STACKS})",
    f"resource_data WHERE resource_id IN ({RESOURCES})",
)
KEYSTONE_TABLES = {
    "credential": "credential WHERE project_id = :project",
    "user": "`user` WHERE default_project_id = :project",
    "project": "project WHERE id = :project",
}
Row = collections.namedtuple("Row", "path id stack_id physical_id action status reason is_replaced")
StackRow = collections.namedtuple("StackRow", "path id action status reason")


class Records:
    def __init__(self, heat, project_id):
        self.project_id = project_id
        self.urls = {"heat": heat.database_url(), "keystone": heat.cloud.backend.database("keystone")}

    def query(self, service, statement, **values):
        return database.execute(self.urls[service], statement, **{"project": self.project_id, **values})

    def top_stack(self):
        """Return the newest. An earlier one was abandoned."""
        stacks = self.query("heat", "SELECT * FROM stack WHERE tenant = :project AND owner_id IS NULL")
        return max(stacks, key=lambda each: (each.deleted_at is None, each.created_at), default=None)

    def tree(self):
        """Return the stacks and the resources at any depth. A stack that no resource leads to has no path."""
        stacks = {each.id: each for each in self.query("heat", f"SELECT * FROM stack WHERE id IN ({STACKS})")}
        by_stack = collections.defaultdict(list)
        for row in self.query("heat", f"SELECT * FROM resource WHERE stack_id IN ({STACKS}) ORDER BY id"):
            if (row.action, row.status) != ("DELETE", "COMPLETE"):
                by_stack[row.stack_id].append(row)
        paths, rows = {}, []

        def visit(stack_id, path, is_replaced):
            paths[stack_id] = path
            # The legacy engine keeps replaced resources in a backup stack.
            backups = [key for key, each in stacks.items() if each.backup and each.owner_id == stack_id]
            for row in [row for key in (stack_id, *backups) for row in by_stack[key]]:
                if row.stack_id in backups and row.nova_instance in [None, *(each.physical_id for each in rows)]:
                    continue
                is_old = is_replaced or bool(row.replaced_by) or row.stack_id in backups
                below = f"{path}/{row.name}".lstrip("/")
                state = row.action, row.status, row.status_reason
                rows.append(Row(below, row.id, row.stack_id, row.nova_instance, *state, is_old))
                if row.nova_instance in stacks:
                    visit(row.nova_instance, below, is_old)

        for top in [key for key, each in stacks.items() if each.owner_id is None]:
            visit(top, "", False)
        live = [
            each for each in stacks.values() if not each.backup and (each.action, each.status) != ("DELETE", "COMPLETE")
        ]
        return [
            StackRow(paths.get(each.id), each.id, each.action, each.status, each.status_reason) for each in live
        ], rows

    def data(self):
        """Return all resource data as one text. A server lists the ports that Heat has made for it there."""
        rows = self.query("heat", f"SELECT value FROM resource_data WHERE resource_id IN ({RESOURCES})")
        return " ".join(each.value or "" for each in rows)

    def purge_events(self):
        """Heat does so once a stack has more than `max_events_per_stack`."""
        self.query("heat", f"DELETE FROM event WHERE stack_id IN ({STACKS})")

    def last_event(self):
        return self.query("heat", "SELECT max(id) AS id FROM event")[0].id or 0

    def failures_since(self, event):
        """Return the stack, the resource and the reason of each failure. A rollback leaves them only in the events."""
        statement = "SELECT * FROM event WHERE id > :event AND resource_status = 'FAILED' ORDER BY id"
        rows = [
            each for each in self.query("heat", statement, event=event) if each.physical_resource_id != each.stack_id
        ]
        return [(each.stack_id, each.resource_name, each.resource_status_reason) for each in rows]

    def in_keystone(self):
        """Return what Heat has made in Keystone, by kind."""
        own_project = self.top_stack().stack_user_project_id
        found = {}
        for kind, table in KEYSTONE_TABLES.items():
            found[kind] = self.query("keystone", f"SELECT * FROM {table} ORDER BY id", project=own_project)
        trusts = "SELECT * FROM trust WHERE project_id = :project AND deleted_at IS NULL ORDER BY id"
        return {**found, "trust": self.query("keystone", trusts)}

    def everything(self):
        """Return all that a dry run must leave as it is, in Heat and in Keystone."""
        # MariaDB's own order of the rows changes with its plan, as a table grows.
        in_heat = {table.split()[0]: self.query("heat", f"SELECT * FROM {table} ORDER BY id") for table in HEAT_TABLES}
        return {**in_heat, **self.in_keystone()}


class NewLines:
    """The lines that are added to some logs from now on."""

    def __init__(self, paths):
        self.offsets = {path: path.stat().st_size for path in paths}

    def read(self, containing="", once=False):
        """With `once`, the next call starts after these lines."""
        lines = []
        for path, offset in self.offsets.items():
            with path.open("rb") as log:
                log.seek(offset)
                whole_lines = log.read().rpartition(b"\n")[0]
            lines += whole_lines.decode(errors="replace").splitlines()
            self.offsets[path] += len(whole_lines) * once
        return [line for line in lines if containing in line]
