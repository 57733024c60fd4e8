# SPDX-License-Identifier: Apache-2.0
"""Refuse to delete a port together with its stack."""

from heat_fixes import Fix


class Port:
    def handle_delete(self):
        if self.stack.action == self.stack.DELETE and self.stack.owner_id is None:
            raise ValueError("this port stays")
        return super().handle_delete()


FIX = Fix(__doc__, mixins={"OS::Neutron::Port": Port})
