# SPDX-License-Identifier: Apache-2.0
"""Start libvirt, and make the guests' image: Debian's kernel, and a ramdisk of busybox and guest/."""

import lzma
import shutil
import struct
import tempfile
from pathlib import Path

from tests.cloud.namespaces import DEBIAN, in_debian, run_in_debian

MODULES = ["virtio_net", "virtio_scsi", "sr_mod", "isofs"]
NOVA_PASTE = "/usr/local/lib/python3.13/dist-packages/etc/nova/api-paste.ini"
IMAGE_PROPERTIES = {
    "os_command_line": "console=ttyS0 quiet no_timer_check mitigations=off cryptomgr.notests",
    "os_shutdown_timeout": "0",  # it has no power button
    "hw_cdrom_bus": "scsi",
    "hw_scsi_model": "virtio-scsi",
}
# Open vSwitch makes a new tap promiscuous while libvirt brings it up. Each writes all flags, so it can end up down.
KEEP_TAPS_UP = """
ip -oneline monitor link | while read -r _ name flags _; do
    case $name$flags in
        tap*",PROMISC>") ip link set "${name%:}" up ;;
    esac
done
"""


def start_libvirt(processes):
    processes.start("taps", *in_debian("sh", "-c", KEEP_TAPS_UP))
    processes.start("libvirtd", *in_debian("libvirtd"))
    processes.wait("libvirtd", Path("/run/libvirt/libvirt-sock").exists)


def kernel():
    """Return the kernel inside vmlinuz. It need not unpack itself, and Glance takes vmlinuz for a broken disk."""
    (vmlinuz,) = DEBIAN.glob("boot/vmlinuz-*")
    packed = vmlinuz.read_bytes()
    # These are fields of the header in Linux's boot protocol. The payload ends with four bytes for its size.
    setup_sectors = packed[0x1F1] + 1
    offset, length = struct.unpack_from("<II", packed, 0x248)
    start = setup_sectors * 512 + offset
    return run_in_debian("zstd", "--decompress", input=packed[start : start + length - 4])


def ramdisk():
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        shutil.copytree(Path(__file__).with_name("guest"), root, dirs_exist_ok=True)
        for name in ("bin", "modules"):
            (root / name).mkdir()
        shutil.copy(DEBIAN / "usr/bin/busybox", root / "bin")
        for position, module in enumerate(_modules_in_their_order()):
            (root / f"modules/{position:02}-{module.stem}").write_bytes(lzma.decompress(module.read_bytes()))
        return run_in_debian("sh", "-c", 'cd "$0" && busybox find . | busybox cpio -o -H newc 2> /dev/null', root)


def _modules_in_their_order():
    (directory,) = DEBIAN.glob("usr/lib/modules/*")
    if not (directory / "modules.dep").exists():
        run_in_debian("depmod", directory.name)
    plan = run_in_debian("modprobe", "--set-version", directory.name, "--show-depends", "--all", *MODULES, text=True)
    paths = [line.split()[1] for line in plan.splitlines() if line.startswith("insmod ")]
    return [DEBIAN / path.lstrip("/") for path in dict.fromkeys(paths)]
