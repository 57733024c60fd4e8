# SPDX-License-Identifier: Apache-2.0
"""generated_key_pair."""

import pytest

from heat_fixes.probes import Sandbox, templates as t

KEY_PAIR = "OS::Nova::KeyPair"


@pytest.mark.fixes("public_key property is required")
def test_a_generated_key_is_in_nova_and_can_be_imported_again(sandbox):
    first, second = Sandbox.unique("key"), Sandbox.unique("key") + ".with@newer"
    copy = t.resource(KEY_PAIR, name=second, public_key={"get_attr": ["key", "public_key"]})
    stack = sandbox.create(t.hot(key=t.resource(KEY_PAIR, name=first, type="ssh"), copy=copy))
    keys = [sandbox.nova("GET", f"/os-keypairs/{name}")["keypair"]["public_key"] for name in (first, second)]
    assert keys[0] == keys[1] and keys[0].startswith("ssh-")
    assert stack.update().ids() == {"key": first, "copy": second}
