# SPDX-License-Identifier: Apache-2.0
"""Leave a port behind in a step that fails anyway."""

from heat_fixes import Fix


class Failure:
    def handle_create(self):
        neutron = self.client("neutron")
        for network in neutron.list_networks(project_id=self.context.project_id)["networks"][:1]:
            neutron.create_port({"port": {"network_id": network["id"]}})
        return super().handle_create()


FIX = Fix(__doc__, mixins={"OS::Heat::TestResource": Failure})
