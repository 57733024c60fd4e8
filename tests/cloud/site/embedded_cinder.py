# SPDX-License-Identifier: Apache-2.0
"""Cinder's real API, scheduler, volume and backup services in one process, over volumes that hold no data.

A volume with `embedded_fail: extend` in its metadata fails to grow; `attach` and `create` work likewise.
With `embedded_slow: 30`, its backup takes 30 seconds.
"""

import time

from cinder import monkey_patch

monkey_patch.patch("threading")

from cinder import objects  # noqa: E402

objects.register_all()

from cinder import exception  # noqa: E402
from cinder.backup import driver as backup_driver, manager as backup_manager  # noqa: E402
from cinder.volume import driver  # noqa: E402


def nothing(self, *args, **kwargs):
    return None


def fail_if_asked(volume, step):
    if volume.metadata.get("embedded_fail") == step:
        raise exception.VolumeBackendAPIException(data=f"embedded_fail: {step}")


class NoData(driver.VolumeDriver):
    VERSION = "1.0"
    check_for_setup_error = delete_volume = create_cloned_volume = create_volume_from_snapshot = nothing
    create_snapshot = delete_snapshot = copy_image_to_volume = nothing
    ensure_export = create_export = remove_export = terminate_connection = nothing

    def create_volume(self, volume):
        fail_if_asked(volume, "create")

    def clone_image(self, context, volume, *image):
        fail_if_asked(volume, "create")
        return None, True

    def extend_volume(self, volume, new_size):
        fail_if_asked(volume, "extend")

    def initialize_connection(self, volume, connector):
        fail_if_asked(volume, "attach")
        return {"driver_volume_type": "fake", "data": {}}

    def retype(self, context, volume, new_type, diff, host):
        return host["host"] == volume.host

    def migrate_volume(self, context, volume, host):
        return True, None

    def _update_volume_stats(self):
        self._stats = {
            "volume_backend_name": self.configuration.volume_backend_name,
            "vendor_name": "embedded",
            "driver_version": self.VERSION,
            "storage_protocol": "fake",
            "multiattach": True,
            "total_capacity_gb": 100000,
            "free_capacity_gb": 100000,
            "reserved_percentage": 0,
        }


class NoBackupData(backup_driver.BackupDriver):
    check_for_setup_error = backup = restore = delete_backup = nothing


class Backups(backup_manager.BackupManager):
    """The backup service, without its attaching of devices to this host."""

    _run_restore = nothing

    def continue_backup(self, context, backup, backup_device):
        volume = objects.Volume.get_by_id(context, backup.volume_id)
        time.sleep(float(volume.metadata.get("embedded_slow", 0)))
        backup.refresh()
        self._cleanup_temp_volumes_snapshots_when_backup_created(context, backup)
        self._finish_backup(context, backup, volume, {})


def start():
    """Start the services behind the API, and return the API."""
    from cinder import context, service
    from cinder.wsgi.api import application

    class Service(service.Service):
        """Cinder keeps one service ID for a process, so each heartbeat would go to the service that started last."""

        def report_state(self):
            record = objects.Service.get_by_id(context.get_admin_context(), self.origin_service_id)
            record.report_count += 1
            record.save()

    Service.create(binary="cinder-scheduler").start()
    for backend in service.CONF.enabled_backends:
        Service.create(binary="cinder-volume", host=f"{service.CONF.host}@{backend}", service_name=backend).start()
    Service.create(binary="cinder-backup", service_name="backup").start()
    return application
