"""Small clients for the Kubernetes API and etcd's gateway: far cheaper to poll with than kubectl."""

import http.client
import json
import ssl
import threading
import time

from . import BALANCER, LabError, lab_path, run

NODES = "/api/v1/nodes"
ATTACHMENTS = "/apis/storage.k8s.io/v1/volumeattachments"


class Refused(LabError):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


def complaint(body):
    """A health check lists what passed too."""
    return " ".join(line for line in body.splitlines() if not line.startswith("[+]"))[:400]


def tls_context(ca, pair=None):
    context = ssl.create_default_context(cafile=f"{ca}.crt")
    if pair:
        context.load_cert_chain(f"{pair}.crt", f"{pair}.key")
    return context


class Client:
    """HTTPS, with one lasting connection a thread. Every failure is a LabError."""

    def __init__(self, host, port, context, timeout=5):
        self.host, self.port, self.context, self.timeout = host, port, context, timeout
        self.local = threading.local()

    def connect(self, timeout):
        return http.client.HTTPSConnection(self.host, self.port, context=self.context, timeout=timeout)

    def request(self, method, path, body=None, headers=None):
        reused = getattr(self.local, "link", None)
        link = self.local.link = reused or self.connect(self.timeout)
        try:
            link.request(method, path, body, headers or {})
            reply = link.getresponse()
            text = reply.read().decode()
        except (OSError, http.client.HTTPException) as error:
            link.close()
            self.local.link = None
            if reused and not isinstance(error, TimeoutError):
                return self.request(method, path, body, headers)
            raise LabError(f"https://{self.host}:{self.port}{path}: {error}") from error
        if reply.status >= 300:
            raise Refused(reply.status, f"{path}: {reply.status} {reply.reason}: {complaint(text)}")
        return text

    def call(self, method, path, body=None, kind="application/json"):
        text = None if body is None else json.dumps(body)
        return json.loads(self.request(method, path, text, {"Content-Type": kind}))


class Etcd(Client):
    def post(self, path, **body):
        return self.call("POST", f"/v3/{path}", body)

    def members(self):
        return self.post("cluster/member/list")["members"]

    def remove(self, member):
        self.post("cluster/member/remove", ID=member["ID"])

    def prove_quorum(self):
        self.post("kv/range", key="AA==")


class Etcdctl:
    """A member on another host, where RKE2's etcd speaks only gRPC."""

    def __init__(self, host, ca=None, pair=None):
        ca, pair = ca or lab_path("pki/etcd/server-ca"), pair or lab_path("pki/etcd/client")
        self.host = host
        self.options = [f"--cacert={ca}.crt", f"--cert={pair}.crt", f"--key={pair}.key"]

    def call(self, *arguments):
        endpoint = f"--endpoints=https://{self.host}:2379"
        try:
            return json.loads(run("etcdctl", *self.options, endpoint, "--write-out=json", *arguments))
        except LabError as error:
            raise LabError(f"etcd at {self.host}: {str(error).splitlines()[-1]}") from error

    def status(self):
        return self.call("--command-timeout=3s", "endpoint", "status")[0]["Status"]

    def members(self):
        return self.call("member", "list")["members"]

    def add_learner(self, peer_url):
        self.call("member", "add", "learner", "--learner", f"--peer-urls={peer_url}")

    def remove(self, member):
        self.call("member", "remove", f"{member['ID']:x}")

    def prove_quorum(self):
        self.call("get", "health")


class Kube(Client):
    def tolerate(self, status, *arguments):
        try:
            return self.call(*arguments)
        except Refused as refusal:
            if refusal.status != status:
                raise
            return None

    def get(self, path):
        """The object, or None."""
        return self.tolerate(404, "GET", path)

    def items(self, path):
        return self.call("GET", path)["items"]

    def create(self, path, body):
        """The new object, or None if there is one already."""
        return self.tolerate(409, "POST", path, body)

    def patch(self, path, body, kind="merge"):
        return self.tolerate(404, "PATCH", path, body, f"application/{kind}-patch+json")

    def delete(self, path, **options):
        return self.tolerate(404, "DELETE", path, options)

    def follow(self, path):
        """Yields the collection by name, at first and after each change, for ever."""
        while True:
            link = self.connect(60)
            try:
                listing = self.call("GET", path)
                objects = {item["metadata"]["name"]: item for item in listing["items"]}
                yield dict(objects)
                version = listing["metadata"]["resourceVersion"]
                link.request("GET", f"{path}?watch=1&timeoutSeconds=50&resourceVersion={version}")
                for event in map(json.loads, link.getresponse()):
                    name = event["object"]["metadata"]["name"]
                    objects[name] = event["object"]
                    if event["type"] == "DELETED":
                        del objects[name]
                    yield dict(objects)
            except (LabError, OSError, http.client.HTTPException, KeyError, ValueError):
                time.sleep(0.3)
            finally:
                link.close()


def administrator():
    """The lab's own client of the cluster, through whichever server is alive."""
    return Kube(BALANCER, 6443, tls_context(lab_path("pki/server-ca"), lab_path("pki/admin")))


def etcd_context():
    return tls_context(lab_path("pki/etcd/server-ca"), lab_path("pki/etcd/client"))


def condition(item, kind):
    conditions = item.get("status", {}).get("conditions") or []
    return any(entry["type"] == kind and entry["status"] == "True" for entry in conditions)
