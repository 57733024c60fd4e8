# SPDX-License-Identifier: Apache-2.0
"""Give a port another address whenever an update passes it."""

from heat_fixes import Fix, runs


class Port:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        if runs.is_real(self.stack) and self.resource_id:
            addresses = self._show_resource()["fixed_ips"]
            for entries in ([], [{"subnet_id": each["subnet_id"]} for each in addresses]):
                self.client().update_port(self.resource_id, {"port": {"fixed_ips": entries}})
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Neutron::Port": Port})
