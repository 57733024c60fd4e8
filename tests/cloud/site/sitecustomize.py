# SPDX-License-Identifier: Apache-2.0
"""Keep every Python process of the embedded cloud on loopback.

oslo.utils finds "my address" at import time by connecting a UDP socket to an
outside address, and no option turns that off. It copes with a refusal.
"""

import errno
import socket

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def restrict(name):
    real = getattr(socket.socket, name)

    def loopback_only(self, address):
        if isinstance(address, tuple) and address[0] not in LOOPBACK:
            raise OSError(errno.ENETUNREACH, f"loopback only: {address!r}")
        return real(self, address)

    setattr(socket.socket, name, loopback_only)


for method in ("bind", "connect", "connect_ex"):
    restrict(method)
