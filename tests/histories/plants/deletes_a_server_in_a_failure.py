# SPDX-License-Identifier: Apache-2.0
"""Delete a server in a step that fails anyway."""

from heat_fixes import Fix


class Failure:
    def handle_create(self):
        for server in self.client("nova").servers.list()[:1]:
            server.delete()
        return super().handle_create()


FIX = Fix(__doc__, mixins={"OS::Heat::TestResource": Failure})
