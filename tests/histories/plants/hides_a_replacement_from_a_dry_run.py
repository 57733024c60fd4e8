# SPDX-License-Identifier: Apache-2.0
"""Have a dry run call each server unchanged."""

from heat_fixes import Fix, runs


class Server:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        if not runs.is_real(self.stack):
            return False
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Nova::Server": Server})
