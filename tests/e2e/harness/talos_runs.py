"""What the tests of the Talos runbooks share."""

from .waiting import wait_until

FOUNDERS = ["k8s-1", "k8s-2", "k8s-3"]


def voters(lab):
    return sorted(each["name"] for each in lab.members() if not each.get("isLearner"))


def talconfig(lab):
    return (lab.site / "talconfig.yaml").read_text()


def run(lab, window, *flags, status=0):
    done = lab.pitwall("run", window, "--yes", "--irreversible", *flags, timeout=900)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def kill(lab):
    """Cuts the power of k8s-3, and returns the ID of its member."""
    member = next(each["ID"] for each in lab.members() if each["name"] == "k8s-3")
    lab.fault("power-cut", "k8s-3")
    wait_until(lambda: not lab.ready("k8s-3"), 120)
    return member


def assert_untouched(lab, text):
    assert not lab.requests()
    assert talconfig(lab) == text
    assert sorted(node["metadata"]["name"] for node in lab.get("nodes")) == FOUNDERS
