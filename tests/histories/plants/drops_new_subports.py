# SPDX-License-Identifier: Apache-2.0
"""Overlook a change of a trunk's subports."""

from heat_fixes import Fix


class Trunk:
    def handle_update(self, json_snippet, tmpl_diff, prop_diff):
        return None


FIX = Fix(__doc__, mixins={"OS::Neutron::Trunk": Trunk})
