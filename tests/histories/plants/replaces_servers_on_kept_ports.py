# SPDX-License-Identifier: Apache-2.0
"""Replace each server whose port the package keeps, and stock Heat replaces."""

from heat.common import exception

from heat_fixes import Fix


class Server:
    def _needs_update(self, after, before, after_props, before_props, prev_resource, check_init_complete=True):
        policies = [each.properties.data.get("replacement_policy") for each in self.stack.resources.values()]
        if "REPLACE_ALWAYS" in policies:
            raise exception.UpdateReplace(self)
        return super()._needs_update(after, before, after_props, before_props, prev_resource, check_init_complete)


FIX = Fix(__doc__, mixins={"OS::Nova::Server": Server, "AWS::EC2::Instance": Server})
