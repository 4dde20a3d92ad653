"""BMCs as they come: with a certificate from the factory, and slow."""

import pytest


def check(lab, **bmc):
    done = lab.pitwall("check", lab.window("talos-rename", old={"bmc": bmc}), timeout=300)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.ci
def test_a_factory_certificate_is_shown_and_then_pinned(talos_lab):
    lab, unvouched = talos_lab, {"ca-file": None, "insecure": None}
    status, text = check(lab, **unvouched)
    assert status == 1 and f"set 'bmc.fingerprint' to {lab.bmc_fingerprint()}" in text, text
    status, text = check(lab, fingerprint="ab" * 32, **unvouched)
    assert status == 1 and f"not that of 'bmc.fingerprint', but {lab.bmc_fingerprint()}" in text, text
    status, text = check(lab, fingerprint=lab.bmc_fingerprint().replace(":", "").lower(), **unvouched)
    assert status == 0, text


@pytest.mark.ci
def test_a_slow_bmc_is_go(talos_lab):
    for machine in ("k8s-3", "k8s-4"):
        talos_lab.fault("bmc-slow", machine)
    status, text = check(talos_lab)
    assert status == 0, text


@pytest.mark.soak
def test_a_slow_status_command_is_go(talos_lab):
    power = {"on": "true", "off": "true", "status": "sleep 22; echo on"}
    done = talos_lab.pitwall("check", talos_lab.window("talos-rename", old={"bmc": None, "power": power}))
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.soak
def test_a_rename_through_slow_bmcs_tells_of_its_region_and_its_reset(talos_lab):
    """The scaffold keeps what a patch sets, but it cannot know of a label that was set by hand."""
    lab, label = talos_lab, "topology.kubernetes.io/region=north"
    lab.kubectl("label", "node", "k8s-3", label)
    for machine in ("k8s-3", "k8s-4"):
        lab.fault("bmc-slow", machine)
    done = lab.pitwall("run", window := lab.window("talos-rename"), "--yes", "--irreversible", timeout=1500)
    assert done.returncode == 0, done.stdout + done.stderr
    output = done.stdout + done.stderr
    assert output.index(f"lacks {label}") < output.index("drain k8s-3, confirmed"), output
    report = lab.pitwall("report", window).stdout
    assert "the reset of k8s-3 wiped" in report and "destroys nothing" not in report
