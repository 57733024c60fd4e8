# SPDX-License-Identifier: Apache-2.0
"""Let a server on Nova's fake hypervisor behave as real ones can, if its metadata asks for that.

`embedded_guest: deaf` never lets go of a port, and neither does a paused guest. `embedded_guest: late` lets go only
after Heat has stopped waiting. `embedded_host: down` has Nova refuse to detach a volume, as for a host that is down.
With `embedded_delete: soft`, a deleted server is SOFT_DELETED, as with `reclaim_instance_interval`.
"""

import time

LATE_SECONDS = 75  # Heat waits for 64


def misbehave_if_asked():
    from nova import exception
    from nova.compute.api import API
    from nova.virt.fake import FakeDriver

    detach_interface, detach_volume, delete = FakeDriver.detach_interface, API.detach_volume, API.delete

    def ask_the_guest(driver, context, instance, vif):
        guest = instance.metadata.get("embedded_guest")
        if guest == "deaf" or instance.vm_state == "paused":
            raise exception.DeviceDetachFailed(device=vif["id"], reason="the guest does not answer")
        if guest == "late":
            time.sleep(LATE_SECONDS)
        return detach_interface(driver, context, instance, vif)

    def ask_the_host(api, context, instance, volume):
        if instance.metadata.get("embedded_host") == "down":
            raise exception.ServiceUnavailable()
        return detach_volume(api, context, instance, volume)

    def delete_softly(api, context, instance):
        is_soft = instance.metadata.get("embedded_delete") == "soft"
        return api.soft_delete(context, instance) if is_soft else delete(api, context, instance)

    FakeDriver.detach_interface, API.detach_volume, API.delete = ask_the_guest, ask_the_host, delete_softly
