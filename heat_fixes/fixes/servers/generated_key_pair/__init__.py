# SPDX-License-Identifier: Apache-2.0
"""Nova generates a key pair that has no public_key.

Symptom: "The public_key property is required by the nova API version currently used", or Nova's "'public_key' is a
required property".
Cause: Nova dropped generation at microversion 2.92, and Heat speaks the newest. At 2.91, Nova still generates.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from heat_fixes import Effect, Fix, FixLog, Origin
from heat_fixes.fixes.servers.generated_key_pair import scan
from heat_fixes.heatlib.classes import ClientPlugin, Resource

LOG = FixLog("generated_key_pair")
LAST_TO_GENERATE, FIRST_TO_REFUSE = "2.91", "2.92"


class _OlderNova:
    """Nova's client plugin, as it would be on a cloud that ends at the last microversion that generates keys."""

    def __init__(self, plugin: ClientPlugin) -> None:
        self.plugin = plugin

    def is_version_supported(self, version: str) -> bool:
        return version != FIRST_TO_REFUSE and self.plugin.is_version_supported(version)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plugin, name)


class Generated(Resource):
    """A key pair that uses an older microversion while it is validated or created without a public key."""

    _uses_older_version = False  # Heat asks for its clients without saying what for

    def validate(self) -> Any:
        with self._older_if_keyless():
            return super().validate()

    def handle_create(self) -> Any:
        with self._older_if_keyless():
            if self._uses_older_version:
                LOG.changed(self, f"is generated at Nova's microversion {LAST_TO_GENERATE}")
            return super().handle_create()

    def client(self, name: str | None = None, version: str | None = None) -> Any:
        if self._uses_older_version and name in (None, "nova"):
            version = LAST_TO_GENERATE
        return super().client(name, version)

    def client_plugin(self, name: str | None = None) -> Any:
        plugin = super().client_plugin(name)
        return _OlderNova(plugin) if self._uses_older_version and name in (None, "nova") else plugin

    @contextlib.contextmanager
    def _older_if_keyless(self) -> Iterator[None]:
        with LOG.guard(self), contextlib.suppress(ValueError):  # a fault in the template, which Heat reports
            if not self.properties[self.PUBLIC_KEY]:
                self._uses_older_version = self.client_plugin().is_version_supported(FIRST_TO_REFUSE)
        try:
            yield
        finally:
            self._uses_older_version = False


# Whether it is needed depends on Nova, so that is asked for each key pair.
FIX = Fix(
    __doc__,
    effect=Effect.ACCEPTS,
    origin=Origin("A key pair without public_key is refused from Nova's microversion 2.92"),
    mixins={"OS::Nova::KeyPair": Generated},
    adds=["_older_if_keyless"],
    requires=["heat.engine.clients.os.nova:NovaClientPlugin.is_version_supported"],
    findings=scan.FINDINGS,
)
