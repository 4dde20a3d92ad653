"""A stand-in for each machine's BMC, in three makes that differ as real ones do."""

import base64
import json
import os
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from labkit import LabError, lab_path

from . import MACHINES, bmc_ip
from .chassis import Chassis

ROOT = "/redfish/v1"
SESSIONS = f"{ROOT}/SessionService/Sessions"
MAX_SESSIONS = 4
SLOW_READ_S = 16
VERBS = {
    "On": "on",
    "ForceOn": "on",
    "ForceOff": "off",
    "GracefulShutdown": "shutdown",
    "ForceRestart": "reboot",
}


@dataclass(frozen=True)
class Make:
    vendor: str
    system: str
    types: str
    no_change: tuple  # the status and the message for a reset that would change nothing, if it is refused
    busy: tuple
    action_info: bool = False  # the reset types are in a resource of their own


IDRAC = Make(
    "Dell",
    "System.Embedded.1",
    "On ForceOff ForceRestart GracefulShutdown PushPowerButton",
    (409, "IDRAC.2.8.PSU501"),
    (500, "IDRAC.2.8.SYS518"),
)
ILO = Make(
    "HPE",
    "1",
    "On ForceOff ForceRestart PushPowerButton",
    (400, "iLO.2.15.InvalidOperationForSystemState"),
    (400, "iLO.2.15.InvalidOperationForSystemState"),
)
OPENBMC = Make(
    "OpenBMC",
    "system",
    "ForceOn ForceOff ForceRestart GracefulShutdown",
    (),
    (503, "Base.1.13.ServiceTemporarilyUnavailable"),
    action_info=True,
)
MAKES = {"k8s-2": ILO, "k8s-3-new": ILO, "worker-1": OPENBMC}


class Refusal(Exception):
    """A status and a message ID."""


def link(path):
    return {"@odata.id": path}


def collection(paths):
    return {"Members": [link(path) for path in paths], "Members@odata.count": len(paths)}


class Bmc(ThreadingHTTPServer):
    def __init__(self, machine, context):
        super().__init__((bmc_ip(machine), 443), Handler, bind_and_activate=False)
        self.socket.bind(self.server_address)  # the default would look its own name up
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.server_activate()
        self.machine, self.chassis, self.make = machine, Chassis(machine), MAKES.get(machine.name, IDRAC)
        self.system = f"{ROOT}/Systems/{self.make.system}"
        self.login = "operator", lab_path("bmc-password").read_text().strip()
        self.sessions = machine.home / "sessions"  # a file for each, which holds its token
        self.sessions.mkdir()

    def verify_request(self, *_):
        return "bmc-dead" not in self.machine.faults

    def handle_error(self, *_):
        """A client that distrusts the certificate, or hangs up, is no news."""

    def resources(self):
        types, info = self.make.types.split(), f"{self.system}/ResetActionInfo"
        reset = {"target": f"{self.system}/Actions/ComputerSystem.Reset"}
        reset |= (
            {"@Redfish.ActionInfo": info}
            if self.make.action_info
            else {"ResetType@Redfish.AllowableValues": types}
        )
        sessions = [f"{SESSIONS}/{name}" for name in sorted(os.listdir(self.sessions))]
        return {
            "/redfish": {"v1": f"{ROOT}/"},
            ROOT: {
                "RedfishVersion": "1.11.0",
                "Vendor": self.make.vendor,
                "Systems": link(f"{ROOT}/Systems"),
                "SessionService": link(f"{ROOT}/SessionService"),
                "Links": {"Sessions": link(SESSIONS)},
            },
            f"{ROOT}/SessionService": {"Sessions": link(SESSIONS)},
            SESSIONS: collection(sessions),
            f"{ROOT}/Systems": collection([self.system]),
            self.system: {
                "Id": self.make.system,
                "Manufacturer": self.make.vendor,
                "UUID": self.machine.uuid.upper() if self.make is ILO else self.machine.uuid,
                "SerialNumber": f"SN-{self.machine.name}",
                "PowerState": self.chassis.state,
                "Actions": {"#ComputerSystem.Reset": reset},
            },
            info: {"Parameters": [{"Name": "ResetType", "Required": True, "AllowableValues": types}]},
        } | {path: {"UserName": self.login[0]} for path in sessions}

    def open_session(self, body):
        if (body.get("UserName"), body.get("Password")) != self.login:
            raise Refusal(401, "Base.1.13.NoValidSession")
        if len(os.listdir(self.sessions)) >= MAX_SESSIONS:
            raise Refusal(
                503, "IDRAC.2.8.RAC0218" if self.make is IDRAC else "Base.1.13.SessionLimitExceeded"
            )
        name, token = os.urandom(4).hex(), os.urandom(16).hex()
        (self.sessions / name).write_text(token)
        location = f"https://{bmc_ip(self.machine)}" * (self.make is ILO) + f"{SESSIONS}/{name}"
        return 201, link(f"{SESSIONS}/{name}") | {"Id": name}, {"X-Auth-Token": token, "Location": location}

    def admits(self, headers):
        basic = "Basic " + base64.b64encode(":".join(self.login).encode()).decode()
        tokens = [session.read_text() for session in self.sessions.iterdir()]
        return headers["Authorization"] == basic or headers["X-Auth-Token"] in tokens

    def reset(self, kind):
        state = self.chassis.state
        if kind not in self.make.types.split():
            raise Refusal(400, "Base.1.13.ActionParameterValueNotInList")
        if (kind, state) == ("ForceOff", "PoweringOff"):
            state = "On"  # a power cut overtakes a shutdown
        if "bmc-busy" in self.machine.faults or state not in ("On", "Off"):
            raise Refusal(*self.make.busy)
        verb = VERBS.get(kind, "shutdown" if state == "On" else "on")  # the button toggles
        if (verb == "on") != (state == "On"):
            self.chassis.switch(verb)
        elif self.make.no_change:
            raise Refusal(*self.make.no_change)
        print(f"{self.machine.name}: {kind}", flush=True)
        return 204, None, {}

    def answer(self, method, path, headers, body):
        if (method, path) == ("POST", SESSIONS):
            return self.open_session(body)
        if path not in ("/redfish", ROOT) and not self.admits(headers):
            raise Refusal(401, "Base.1.13.NoValidSession")
        if (method, path) == ("POST", f"{self.system}/Actions/ComputerSystem.Reset"):
            return self.reset(body.get("ResetType"))
        if (method, path) == ("GET", self.system) and "bmc-slow" in self.machine.faults:
            time.sleep(SLOW_READ_S)
        if not (resource := self.resources().get(path)):
            raise Refusal(404, "Base.1.13.ResourceMissingAtURI")
        if method == "DELETE" and path.startswith(f"{SESSIONS}/"):
            (self.sessions / path.rpartition("/")[2]).unlink()
            return 204, None, {}
        if method != "GET":
            raise Refusal(405, "Base.1.13.OperationNotAllowed")
        return 200, resource if path == "/redfish" else link(path) | resource, {}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def respond(self):
        text = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if not self.server.verify_request():
            self.close_connection = True
            return
        try:
            path, body = self.path.rstrip("/"), json.loads(text or "{}")
            status, body, headers = self.server.answer(self.command, path, self.headers, body)
        except (Refusal, ValueError) as error:
            status, name = error.args if isinstance(error, Refusal) else (400, "Base.1.13.MalformedJSON")
            general = {"code": "Base.1.13.GeneralError", "message": "See ExtendedInfo for more information."}
            body, headers = {"error": general | {"@Message.ExtendedInfo": [{"MessageId": name}]}}, {}
        data = json.dumps(body).encode() if body else b""
        self.send_response(status)
        for name, value in (
            headers | {"Content-Type": "application/json", "Content-Length": len(data)}
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


def main():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab_path("pki/bmc.crt"), lab_path("pki/bmc.key"))
    bmcs = [Bmc(machine, context) for machine in MACHINES]
    for bmc in bmcs:
        threading.Thread(target=bmc.serve_forever, args=[3600]).start()
    while True:
        time.sleep(0.2)
        for bmc in bmcs:
            try:
                bmc.chassis.obey()
            except (LabError, OSError) as error:
                print(f"{bmc.machine.name}: {error}", flush=True)


if __name__ == "__main__":
    main()
