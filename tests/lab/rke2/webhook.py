"""A stand-in for a policy engine's admission webhook: it denies a pod that has an image tagged `latest`.

Its pods relay each connection to this process, so it answers through its Service only while one of them runs.
"""

import json
import ssl
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from labkit import GATEWAY, lab_path

PORT = 9443
DENIAL = "the tag latest is not allowed"


def key_pair():
    return lab_path("site-workloads/admission")


def decide(request):
    if any(each["image"].endswith(":latest") for each in request["object"]["spec"]["containers"]):
        return {"allowed": False, "status": {"code": 403, "message": DENIAL}}
    return {"allowed": True}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        body = json.dumps(
            review | {"response": {"uid": request["uid"]} | self.server.decide(request)}
        ).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


def serve(port, pair, decide):
    """Answers each review with what `decide` makes of its request."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{pair}.crt", f"{pair}.key")
    server = ThreadingHTTPServer((GATEWAY, port), Handler)
    server.decide = decide
    # Each thread does its own handshake, so that a pod that dies in the middle of one holds up no other.
    server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


if __name__ == "__main__":
    serve(PORT, key_pair(), decide)
