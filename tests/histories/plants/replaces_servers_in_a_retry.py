# SPDX-License-Identifier: Apache-2.0
"""Replace each server in the update that follows a failure."""

from heat.common import exception

from heat_fixes import Fix

doomed = set()


class Failure:
    def handle_create(self):
        doomed.update(server.id for server in self.client("nova").servers.list())
        return super().handle_create()


class Server:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        if self.resource_id in doomed:
            raise exception.UpdateReplace(self)
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Heat::TestResource": Failure, "OS::Nova::Server": Server})
