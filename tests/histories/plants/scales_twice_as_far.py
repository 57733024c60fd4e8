# SPDX-License-Identifier: Apache-2.0
"""Add two members at a signal that asks for one."""

from heat_fixes import Fix


class Group:
    def adjust(self, adjustment, adjustment_type="change_in_capacity", min_adjustment_step=None, cooldown=None):
        return super().adjust(2 * adjustment, adjustment_type, min_adjustment_step, cooldown)


FIX = Fix(__doc__, mixins={"OS::Heat::AutoScalingGroup": Group})
