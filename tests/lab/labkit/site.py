"""The data centre around the hosts: network, operating system image, SSH, certificates and vCenter."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from . import BALANCER, GATEWAY, GATEWAY6, IMAGE, SOURCE, LabError, lab_path, pki, run, spawn, write
from .machines import MEMORY_MB, register

PROGRAMS = """busybox containerd ctr etcd etcdctl ip iptables kube-apiserver kube-controller-manager
kube-proxy kube-scheduler kubectl kubelet lab-vsphere nsenter openssl runc ssh-keygen sshd sudo""".split()

# Laid over the real /etc. sshd calls an account locked unless its password is '*'.
ETC = {
    "passwd": "root:x:0:0::/root:/bin/bash\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
    "operator:x:1500:1500::/:/bin/bash\nnobody:x:65534:65534::/:/usr/sbin/nologin\n",
    "shadow": "root:*:20000::::::\nsshd:!:20000::::::\noperator:*:20000::::::\n",
    "group": "root:x:0:\ntty:x:5:\noperator:x:1500:\nnogroup:x:65534:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n",
    "resolv.conf": f"nameserver {GATEWAY}\n",
    "hostname": "",
    "hosts": "",
    "machine-id": "",
    "sudoers": "Defaults !fqdn, !syslog, !pam_session, !pam_acct_mgmt, !pam_setcred\n"
    "Defaults secure_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
    "root, operator ALL=(ALL) NOPASSWD: ALL\n",
    "ssh/sshd_config": "HostKey /run/lab/machine/host_key\nAuthorizedKeysFile /etc/ssh/%u.keys\n"
    "AddressFamily inet\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPidFile none\n"
    "KexAlgorithms curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256\n"
    "StrictModes no\nMaxStartups 100\nLogLevel ERROR\n",
}


def sshd_helpers():
    """Since OpenSSH 9.8, sshd runs helpers, which an unpacked package has at another path."""
    directory = Path(shutil.which("sshd")).parent.parent / "lib/openssh"
    helpers = {"SshdSessionPath": directory / "sshd-session", "SshdAuthPath": directory / "sshd-auth"}
    return "".join(f'{key} "{path}"\n' for key, path in helpers.items() if path.exists())


def environment():
    return {
        "LAB_DIR": str(lab_path()),
        "LAB_WINDOWS": str(lab_path("windows")),
        "LAB_SSH_CONFIG": str(lab_path("ssh/config")),
        "KUBECONFIG": str(lab_path("kubeconfig")),
        "KUBECACHEDIR": str(lab_path("kubectl-cache")),
        "XDG_STATE_HOME": str(lab_path("state")),
        "GOVC_URL": f"https://{GATEWAY}:8989/sdk",
        "GOVC_USERNAME": "pitwall@vsphere.local",
        "GOVC_PASSWORD": f"vc-{os.urandom(8).hex()}",
        "GOVC_TLS_CA_CERTS": str(lab_path("pki/vcenter-ca.crt")),
    }


def build_network(machines):
    commands = [
        "link set lo up",
        "link add br0 address 02:00:00:00:00:01 type bridge",
        f"address add {GATEWAY}/24 dev br0",
        f"address add {BALANCER}/24 dev br0",
        "link set br0 up",
        *{f"route add 10.42.{machine.octet}.0/24 via {machine.ip}" for machine in machines},
    ]
    if any(machine.dual_stack for machine in machines):
        commands.append(f"address add {GATEWAY6}/64 dev br0 nodad")
    run("ip", "-batch", "-", input="\n".join(commands) + "\n")
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # of this namespace alone


def archive(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(data), 0o755
            tar.addfile(entry, io.BytesIO(data))
        for name in links:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(entry)
    return packed.getvalue()


def build_container_image():
    """One image serves as sandbox and as workload. Every host starts with it."""
    applets = "cat echo false hostname httpd ls nc nslookup sh sleep test touch true wget".split()
    files = {"bin/busybox": Path(shutil.which("busybox")).read_bytes(), "www/index.html": b"ok\n"}
    layer = archive(files, [f"bin/{applet}" for applet in applets])
    config = {
        "architecture": run("dpkg", "--print-architecture").strip(),
        "os": "linux",
        "config": {"Cmd": ["sh", "-c", "trap exit TERM; sleep 9999999 & wait"], "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    parts = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    lab_path("os/image.tar").write_bytes(archive(parts | {"layer.tar": layer}))


def build_os(profile):
    for package in ("labkit", profile):
        shutil.copytree(SOURCE / package, lab_path("code", package))
        shutil.copytree(SOURCE / package / "guest", lab_path("os/bin"), dirs_exist_ok=True)
    for program in (lab_path("os/bin"), *lab_path("os/bin").iterdir()):
        program.chmod(0o755)
    for name, text in ETC.items():
        write(lab_path("os/etc", name), text)
    write(lab_path("os/etc/ssh/sshd_config"), ETC["ssh/sshd_config"] + sshd_helpers())
    lab_path("os/lib").mkdir()
    build_container_image()


def prepare_ssh(machines):
    ssh = lab_path("ssh")
    write(ssh / "known_hosts", "".join(f"{machine.ip} {machine.host_key}\n" for machine in machines))
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "operator", "-f", ssh / "id_ed25519")
    shutil.copy(ssh / "id_ed25519.pub", lab_path("os/etc/ssh/operator.keys"))
    write(
        ssh / "config",
        "".join(f"Host {machine.name}\n  HostName {machine.ip}\n" for machine in machines)
        + f"Host *\n  User operator\n  IdentityFile {ssh}/id_ed25519\n  IdentitiesOnly yes\n"
        f"  UserKnownHostsFile {ssh}/known_hosts\n  StrictHostKeyChecking yes\n  UpdateHostKeys no\n",
    )


def prepare_credentials(first_server):
    """The cluster's authorities exist before its servers do, so that these can all start at once."""
    ca, admin = lab_path("pki/server-ca"), lab_path("pki/admin")
    pki.cluster_authorities(lab_path("pki"))
    pki.issue(ca, admin, "/O=system:masters/CN=system:admin")
    pki.issue(lab_path("pki/etcd/server-ca"), lab_path("pki/etcd/client"), "/CN=lab")
    pki.write_kubeconfig(lab_path("kubeconfig"), first_server.ip, ca, admin, "lab")
    pki.write_kubeconfig(lab_path("pki/controllers.kubeconfig"), BALANCER, ca, admin)


def start_vcenter(machines):
    ca, pair, inventory = lab_path("pki/vcenter-ca"), lab_path("pki/vcenter"), lab_path("vms.json")
    pki.authority(ca, "vcenter-ca")
    pki.issue(ca, pair, "/CN=vcenter", [GATEWAY])
    size = {"CPUs": os.cpu_count(), "MemoryMB": MEMORY_MB}
    write(
        inventory, json.dumps([{"Name": vm.name, "UUID": vm.uuid, "MAC": vm.mac} | size for vm in machines])
    )
    hypervisor = lab_path("code/labkit/hypervisor")
    return spawn(
        lab_path("logs/vsphere.log"),
        *("lab-vsphere", "serve", inventory, f"{pair}.crt", f"{pair}.key", hypervisor),
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(lab_path("disks"))},
    )


def build(profile, machines):
    """Returns with every machine defined in vCenter, powered off and without a disk."""
    for directory in ("logs", "state", "disks/volumes"):
        lab_path(directory).mkdir()
    build_network(machines)
    vcenter = start_vcenter(machines)
    register(machines)
    build_os(profile)
    prepare_ssh(machines)
    prepare_credentials(machines[0])
    if not vcenter.stdout.readline():
        raise LabError("the vSphere simulator did not start")


def start_services():
    spawn(lab_path("logs/services.log"), sys.executable, "-m", "labkit.services", cwd=lab_path("code"))
