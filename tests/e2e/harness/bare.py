"""A running lab of the bare profile."""

import json

from .lab import TOOLS, Lab
from .process import run


class BareLab(Lab):
    profile = "bare"

    def api(self, verb):
        run(TOOLS / "api", verb)

    def node(self, name):
        """Adds a Ready Node, and returns the path of a window that drains it."""
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}
        self.kubectl("create", "--validate=false", "--filename=-", stdin=json.dumps(node))
        self.kubectl("patch", "node", name, "--type=merge", '--patch={"spec": {"taints": null}}')
        path = self.scratch / f"{name}.yaml"
        path.write_text(f"name: {name}\nreplacements: [{{runbook: drain, old: {{name: {name}}}}}]\n")
        return path
