# SPDX-License-Identifier: Apache-2.0
"""Boot a copy of a server in a rollback, and log an error."""

import logging

from heat_fixes import Fix


class Failure:
    def handle_delete(self):
        nova = self.client("nova")
        if self.stack.action == self.stack.ROLLBACK:
            for server in nova.servers.list()[:1]:
                flavor = nova.flavors.list()[0]
                nova.servers.create(server.name, server.image["id"], flavor, nics="none")
                logging.getLogger(__name__).error("the rollback has met a server twice")
        return super().handle_delete()


FIX = Fix(__doc__, mixins={"OS::Heat::TestResource": Failure})
