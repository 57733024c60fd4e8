# SPDX-License-Identifier: Apache-2.0
"""OVN and real guests say what a machine lacks, before anything is started."""

import pytest

from tests.cloud import debian, services
from tests.cloud.processes import CloudError


def test_all_that_is_lacking_is_named(monkeypatch):
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr("shutil.which", lambda program: None)
    with pytest.raises(CloudError, match="need root, and Debian or Ubuntu"):
        debian.check_this_machine()


def test_guests_are_refused_with_volumes_that_hold_no_data():
    with pytest.raises(CloudError, match="nor with Cinder"), services.running_cloud(extras=["guests", "cinder"]):
        pass
