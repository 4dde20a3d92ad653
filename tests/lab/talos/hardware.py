"""A machine's disks and network cards, under the names of Talos's resources."""

from . import serial

# By link: the bus path, the driver and the PCI ID. Only eth0 is plugged into the lab's network.
CARDS = {
    "eth0": ("0000:01:00.0", "igb", "8086:1533"),
    "eth1": ("0000:02:00.0", "ixgbe", "8086:10FB"),
    "eth2": ("0000:04:00.0", "mlx5_core", "15B3:1015"),
}


def macs(machine):
    return {name: f"{machine.mac[:9]}{index:02x}{machine.mac[11:]}" for index, name in enumerate(CARDS)}


def pretty_size(size):
    unit = (len(str(size)) - 1) // 3
    value = size / 1000**unit
    return f"{value:.{int(value < 10)}f} {' kMGT'[unit]}B"


def disks(machine):
    """In the order in which Talos tries them."""

    def disk(name, size, readonly=False, **more):
        sizes = {"size": size, "pretty_size": pretty_size(size), "io_size": 512, "sector_size": 512}
        return {"dev_path": f"/dev/{name}"} | sizes | {"readonly": readonly, "cdrom": False} | more

    def drive(port, label):
        return {
            "model": "LAB SSD",
            "serial": label,
            "wwid": f"t10.{label}",
            "bus_path": f"/pci0000:00/0000:00:17.0/ata{port}",
            "transport": "sata",
            "symlinks": [f"/dev/disk/by-id/ata-LAB_SSD_{label}"],
        }

    return {
        "loop0": disk("loop0", 75_000_000, readonly=True),
        "sda": disk("sda", 256_060_514_304, **drive(1, serial(machine))),
        "sdb": disk("sdb", 1_000_204_886_016, **drive(2, f"DATA-{machine.name}")),
        "zram0": disk("zram0", 8 << 30, bus_path="/virtual"),
    }
