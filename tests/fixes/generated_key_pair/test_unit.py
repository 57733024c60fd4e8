# SPDX-License-Identifier: Apache-2.0
"""Which microversion a key pair speaks."""

from unittest import mock

import pytest

from heat_fixes.probes import templates as t


@pytest.mark.parametrize(
    "public_key, newest, version", [("", "2.96", "2.91"), ("ssh-rsa x", "2.96", None), ("", "2.90", None)]
)
def test_only_a_keyless_one_on_a_new_nova_speaks_an_older_version(bench, monkeypatch, public_key, newest, version):
    from heat.engine.clients.os import nova

    client = mock.Mock(return_value=bench.nova)
    monkeypatch.setattr(nova.NovaClientPlugin, "client", client)
    monkeypatch.setattr(nova.NovaClientPlugin, "get_max_microversion", lambda _: newest)
    bench.nova.keypairs.create.return_value.id = "key"
    stack = bench.create(t.hot(key=t.resource("OS::Nova::KeyPair", name="key", public_key=public_key)))
    stack["key"].validate()
    stack["key"].handle_create()
    assert client.call_args == (mock.call(version=version) if version else mock.call())
    assert bench.scan(stack) == ({} if public_key else {"key": ("generated_key_pair", "differs")})
