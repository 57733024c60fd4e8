# SPDX-License-Identifier: Apache-2.0
"""Put a floating IP on the wrong port when its association is renamed, where stock Heat can lose it."""

from heat_fixes import Fix


class Association:
    def handle_create(self):
        super().handle_create()
        if self.stack.action == self.stack.UPDATE:
            neutron = self.client()
            network = neutron.show_port(self.properties["port_id"])["port"]["network_id"]
            other = neutron.create_port({"port": {"network_id": network}})["port"]
            neutron.update_floatingip(self.properties["floatingip_id"], {"floatingip": {"port_id": other["id"]}})


FIX = Fix(__doc__, mixins={"OS::Neutron::FloatingIPAssociation": Association})
