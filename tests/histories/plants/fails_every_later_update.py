# SPDX-License-Identifier: Apache-2.0
"""Store something in one update that fails all later ones."""

from heat_fixes import Fix, runs


class Port:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        if runs.is_real(self.stack):
            if self.data().setdefault("traversal", self.stack.current_traversal) != self.stack.current_traversal:
                raise ValueError("this port was updated before")
            self.data_set("traversal", self.stack.current_traversal)
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Neutron::Port": Port})
