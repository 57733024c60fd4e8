# SPDX-License-Identifier: Apache-2.0
"""Overlook a change of a pool member's weight."""

from heat_fixes import Fix


class Member:
    def update_template_diff_properties(self, after_props, before_props):
        changed = super().update_template_diff_properties(after_props, before_props)
        changed.pop("weight", None)
        return changed


FIX = Fix(__doc__, mixins={"OS::Octavia::PoolMember": Member})
