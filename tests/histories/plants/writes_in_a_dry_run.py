# SPDX-License-Identifier: Apache-2.0
"""Tag each port that a dry run asks about."""

from heat_fixes import Fix, runs


class Port:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        if self.resource_id and not runs.is_real(self.stack):
            self.client().add_tag("ports", self.resource_id, "seen")
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Neutron::Port": Port})
