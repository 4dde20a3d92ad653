"""RKE2's units, where its tarball installs them."""

import shutil

from labkit import write

ROLES = ("agent", "server")
DIRECTORY = "/usr/local/lib/systemd/system"
ENVIRONMENT_FILES = ("/etc/default/%N", "/etc/sysconfig/%N", f"{DIRECTORY}/%N.env")


def path(role):
    return f"{DIRECTORY}/rke2-{role}.service"


def install(machine, role):
    """Also removes whatever a test has added to the unit's settings."""
    unit = f"rke2-{role}"
    *added, shipped = (machine.path(file.replace("%N", unit)) for file in ENVIRONMENT_FILES)
    for file in added:
        file.unlink(missing_ok=True)
    shutil.rmtree(machine.path(f"/etc/systemd/system/{unit}.service.d"), ignore_errors=True)
    write(shipped, "HOME=/root\n")
    files = "".join(f"EnvironmentFile=-{file}\n" for file in ENVIRONMENT_FILES)
    write(machine.path(path(role)), f"[Service]\n{files}ExecStart=/usr/local/bin/rke2 {role}\n")
