# SPDX-License-Identifier: Apache-2.0
"""Read what the services have recorded about one project. Asking their APIs that often would swamp them."""

import collections
import functools
import json
import time

import sqlalchemy

STATE = "id, owner_id, action, status, deleted_at"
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
Resource = collections.namedtuple("Resource", "path stack_id name physical_id")


@functools.lru_cache(maxsize=None)
def _engine(url):
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.pool.NullPool)


class Records:
    def __init__(self, heat, project_id):
        self.cloud, self.project_id = heat.cloud, project_id
        self.urls = {"heat": heat.database_url(), "keystone": self.cloud.backend.database("keystone")}

    def query(self, service, statement, **values):
        with _engine(self.urls[service]).connect() as connection:
            return connection.execute(sqlalchemy.text(statement), {"project": self.project_id, **values}).fetchall()

    def top_stack(self):
        return self.query("heat", "SELECT * FROM stack WHERE tenant = :project AND owner_id IS NULL")[0]

    def wait_until_quiet(self, seconds=420):
        """Return the top stack's status once nothing moves."""
        logs = [self.cloud.directory / f"{name}.access" for name in ("neutron", "nova")]
        calls = NewLines(logs, self.project_id)
        deadline, previous, still = time.monotonic() + seconds, None, 0
        while time.monotonic() < deadline:
            # The backup that the legacy engine keeps after a failure is IN_PROGRESS for good.
            stacks = self.query("heat", f"SELECT {STATE} FROM stack WHERE id IN ({STACKS}) AND NOT backup")
            rows = self.query("heat", f"SELECT * FROM resource WHERE stack_id IN ({STACKS})")
            present = stacks, rows, calls.read()
            still = still + 1 if present == previous and not _is_busy(stacks, rows) else 0
            # After a failure, a worker may still be about to start on its resource.
            if still >= (4 if any(each.status == "FAILED" or each.action == "ROLLBACK" for each in stacks) else 1):
                top = self.top_stack()
                return f"{top.action}_{top.status}"
            previous = present
            time.sleep(1)
        return "STUCK"

    def signals(self):
        """Count the signals that have been dealt with, to whatever end."""
        statement = f"SELECT id FROM event WHERE resource_action = 'SIGNAL' AND stack_id IN ({STACKS})"
        return len(self.query("heat", statement))

    def failed_stacks(self):
        return self.query("heat", f"SELECT status_reason FROM stack WHERE status = 'FAILED' AND id IN ({STACKS})")

    def last_failure(self):
        """Return why the top stack last failed, which a rollback leaves only in the events."""
        top = self.top_stack()
        # The legacy engine then has no event for the stack, only for its resources.
        column = "physical_resource_id" if top.convergence else "stack_id"
        statement = f"SELECT * FROM event WHERE {column} = :stack AND resource_status = 'FAILED' ORDER BY id"
        return self.query("heat", statement, stack=top.id)[-1].resource_status_reason

    def resources(self):
        """Return the resources at any depth. A scaling group's members are numbered from the oldest."""
        by_stack = collections.defaultdict(list)
        statement = f"SELECT * FROM resource WHERE stack_id IN ({STACKS}) ORDER BY created_at, name, id"
        for row in self.query("heat", statement):
            if (row.action, row.status) != ("DELETE", "COMPLETE"):
                by_stack[row.stack_id].append(row)

        def below(stack_id, prefix):
            rows = by_stack.get(stack_id, [])
            names = list(dict.fromkeys(row.name for row in rows))
            for row in rows:
                is_random = len(row.name) == 12
                label = str(names.index(row.name)) if is_random else row.name
                path = prefix + label + ("(replaced)" if row.replaced_by else "")
                yield Resource(path, stack_id, row.name, row.nova_instance)
                yield from below(row.nova_instance, path + "/")

        return sorted(below(self.top_stack().id, ""), key=lambda each: each.path)

    def in_keystone(self):
        """Return what Heat has made in Keystone, by kind."""
        own_project = self.top_stack().stack_user_project_id
        found = {}
        for kind, table in KEYSTONE_TABLES.items():
            found[kind] = self.query("keystone", f"SELECT * FROM {table}", project=own_project)
        found["trust"] = self.query(
            "keystone", "SELECT * FROM trust WHERE project_id = :project AND deleted_at IS NULL"
        )
        return found

    def everything(self):
        """Return all that a dry run must leave as it is, in Heat and in Keystone."""
        in_heat = {table.split()[0]: self.query("heat", f"SELECT * FROM {table}") for table in HEAT_TABLES}
        return {**in_heat, **self.in_keystone()}


def _is_busy(stacks, rows):
    metadata = [json.loads(row.rsrc_metadata or "null") or {} for row in rows]
    is_scaling = any(each.get("scaling_in_progress") for each in metadata)
    # Heat calls a delete complete first, and then cleans up in Keystone.
    deleted = [each for each in stacks if (each.action, each.status, each.owner_id) == ("DELETE", "COMPLETE", None)]
    is_purging = any(each.deleted_at is None for each in deleted)
    return is_scaling or is_purging or any(each.status == "IN_PROGRESS" for each in [*stacks, *rows])


class NewLines:
    """The lines about one project that are added to some logs from now on."""

    def __init__(self, paths, project_id):
        self.offsets, self.project_id = {path: path.stat().st_size for path in paths}, project_id

    def read(self):
        lines = []
        for path, offset in self.offsets.items():
            with path.open("rb") as log:
                log.seek(offset)
                lines += log.read().decode(errors="replace").splitlines()
        return [line for line in lines if self.project_id in line]
