# SPDX-License-Identifier: Apache-2.0
"""Trip over each new port, inside a guard."""

from heat_fixes import Fix, FixLog


class Port:
    def handle_create(self):
        with FixLog("logs_an_error").guard(self):
            raise KeyError("port")
        return super().handle_create()


FIX = Fix(__doc__, mixins={"OS::Neutron::Port": Port})
