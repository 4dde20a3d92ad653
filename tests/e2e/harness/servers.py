"""What the tests of servers, takeovers and Rancher share."""

import json
import threading

from .waiting import wait_until

GO = ("--yes", "--irreversible")


def expect(done, status, text=""):
    """Returns all that a finished pitwall printed."""
    __tracebackhide__ = True
    output = done.stdout + done.stderr
    assert done.returncode == status and text in output, output
    return output


def gate(lab, window, name, *flags):
    """The gate's gravest row in `check`, as "state: reason"."""
    rows = [
        row
        for row in json.loads(lab.pitwall("check", window, "--next", "--json", *flags).stdout)["gates"]
        if row["gate"] == name
    ]
    row = max(rows, key=lambda row: ["skip", "pass", "warn", "unknown", "wait", "fail"].index(row["state"]))
    return f"{row['state']}: {row['reason']}"


def sent(lab):
    """The changes in the journal, as "effect object". The canary's Jobs are left out."""
    intents = [each for each in lab.journal() if each["type"] == "intent"]
    return [f"{it['effect']} {it.get('object')}" for it in intents if not it["effect"].endswith("-canary")]


def voters(lab):
    """The names of the voters' nodes, once etcdctl finds every member a healthy voter."""

    def healthy():
        members = lab.members()
        assert not any(member.get("isLearner") for member in members), members
        lab.etcdctl("endpoint", "health", "--cluster")
        return sorted(member["name"][:-9] for member in members)

    return wait_until(healthy)


def member_ids(lab):
    return {member["ID"] for member in lab.members()}


def servers(lab):
    return [node["metadata"]["name"] for node in lab.get("nodes") if "server" in node["metadata"]["name"]]


class Writer:
    """Creates ConfigMaps through the fixed address, and remembers each that the API acknowledged."""

    def __init__(self, lab):
        self.lab, self.acknowledged, self.ending = lab, [], threading.Event()
        self.thread = threading.Thread(target=self.write)
        self.thread.start()

    def write(self):
        from labkit import LabError
        from labkit.clients import administrator

        kube, count = administrator(), 0
        while not self.ending.wait(0.05):
            count += 1
            try:
                if kube.create("/api/v1/namespaces/default/configmaps", {"metadata": {"name": f"w-{count}"}}):
                    self.acknowledged.append(f"configmap/w-{count}")
            except LabError:
                continue

    def await_more(self):
        count = len(self.acknowledged)
        wait_until(lambda: len(self.acknowledged) > count)

    def close(self):
        self.ending.set()
        self.thread.join()

    def lost(self):
        self.close()
        return set(self.acknowledged) - set(self.lab.kubectl("get", "configmaps", "--output=name").split())


def a_kubelet_outlives_its_node(lab, shipped, name):
    """A running kubelet is left without a Node, as if it had started just before the deletion."""
    steps = [{"do": action, "node": "old"} for action in ("cordon", "drain", "power-off", "delete-node")]
    retire = {"summary": "Retire.", "platform": shipped.split("-")[0], "stop-on": ["api-ready"]}
    (runbook := lab.scratch / "retire.yml").write_text(json.dumps(retire | {"steps": steps}))
    old = {"name": name, "vm": f"/dc1/vm/{name}"}
    window = lab.window(shipped, name="retire", replacements=[{"runbook": str(runbook), "old": old}])
    expect(lab.pitwall("run", window, "--yes", timeout=240), 0, "finished")
    lab.power("on", name)
    wait_until(lambda: lab.ready(name), 120)
    lab.kubectl("delete", "node", name)
    expect(lab.pitwall("rollback", window, "--yes", timeout=240), 0, "rolled back")
    assert f"restart {name}" in sent(lab) and lab.ready(name)
