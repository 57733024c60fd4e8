# SPDX-License-Identifier: Apache-2.0
"""Delete all servers at a signal that comes after a failure."""

from heat_fixes import Fix


class Policy:
    def signal(self, details=None, need_check=True):
        if self.stack.status == self.stack.FAILED:
            for server in self.client("nova").servers.list():
                server.delete()
        return super().signal(details, need_check)


FIX = Fix(__doc__, mixins={"OS::Heat::ScalingPolicy": Policy})
