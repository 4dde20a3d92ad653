"""A stand-in for NetBox, which lists the virtual machines in $LAB_DIR/netbox/machines.json."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from labkit import GATEWAY, lab_path, machines, spawn, write

PORT = 8000
URL = f"http://{GATEWAY}:{PORT}"
MACHINES = "/api/virtualization/virtual-machines/"


def record_machines():
    """As Terraform leaves it before a window: every VM is there, and active."""
    records = {each.name: {"status": "active", "ip": each.ip} for each in machines.everyone()}
    write(lab_path("netbox/machines.json"), json.dumps(records))


def start():
    token = lab_path("netbox/token")
    write(token, f"{os.urandom(20).hex()}\n", 0o600)
    write(lab_path("netbox/window.json"), json.dumps({"url": URL, "token": f"file:{token}"}))
    record_machines()
    spawn(lab_path("logs/netbox.log"), sys.executable, "-m", "rke2.netbox", cwd=lab_path("code"))


def listing(filters):
    """Names match in any case, and a filter that it does not know is ignored."""
    names = [name.lower() for name in filters.get("name", [])]
    results = [
        {
            "id": number,
            "url": f"{URL}{MACHINES}{number}/",
            "name": name,
            "status": {"value": record["status"], "label": record["status"].title()},
            "primary_ip4": {"id": number, "address": f"{record['ip']}/24"} if record["ip"] else None,
            "primary_ip6": None,
            "cluster": {"id": 1, "name": "lab"},
        }
        for number, (name, record) in enumerate(
            json.loads(lab_path("netbox/machines.json").read_text()).items(), 1
        )
        if (not names or name.lower() in names) and "1" in filters.get("cluster_id", ["1"])
    ]
    return {"count": len(results), "next": None, "previous": None, "results": results}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, token = urlsplit(self.path), lab_path("netbox/token").read_text().strip()
        if self.headers["Authorization"] != f"{'Bearer' if token.startswith('nbt_') else 'Token'} {token}":
            return 403, {"detail": "Invalid token"}
        return (
            (200, listing(parse_qs(url.query))) if url.path == MACHINES else (404, {"detail": "Not found."})
        )

    def do_GET(self):
        status, body = self.answer()
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer((GATEWAY, PORT), Handler).serve_forever()
