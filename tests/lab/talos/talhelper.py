"""A stand-in for `talhelper genconfig`, for the keys that decide which machine becomes what."""

import argparse
import os
import re
import sys
import time
from pathlib import Path

import yaml
from labkit import LabError, write

from . import certificates, generate, images, release
from .config import Config
from .generate import document, dump

HOST = re.compile(r"[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?")


class Unreadable(LabError):
    """A fault of the talconfig itself, found before anything is rendered."""


class Loader(yaml.SafeLoader):
    def compose_node(self, parent, index):
        """An anchor may be defined again."""
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)
        return super().compose_node(parent, index)


def substitute(text, variables):
    def value(match):
        if match[0] == "$$":
            return "$"
        if not (found := variables.get(match[1] or match[3]) or match[2]):
            raise LabError(f"failed to substitute env: variable ${{{match[1] or match[3]}}} not set")
        return found

    uncommented = re.sub(r"(?m)(^|\s)#.*", "", text)
    return re.sub(r"\$\$|\$\{(\w+)(?::-([^}]*))?\}|\$(\w+)", value, uncommented)


def issues(site):
    """Yields each faulty field, and what is wrong with it."""
    for key in ("clusterName", "kubernetesVersion", "endpoint"):
        if not site.get(key):
            yield key, f'"{key}" is required to be not empty'
    for index, node in enumerate(site.get("nodes") or []):
        values = node | {"installDisk": node.get("installDisk") or node.get("installDiskSelector")}
        for key in ("hostname", "ipAddress", "installDisk"):
            if not values.get(key):
                yield f"nodes[{index}].{key}", f'"nodes[{index}].{key}" is required to be not empty'
        if node.get("hostname") and not HOST.fullmatch(str(node["hostname"])):
            yield f"nodes[{index}].hostname", f'"{node["hostname"]}" is not a valid hostname'
        for address in filter(None, map(str.strip, str(node.get("ipAddress") or "").split(","))):
            if not HOST.fullmatch(address.replace(":", "0")):
                yield f"nodes[{index}].ipAddress", f'"{address}" is not a valid domain or IP address'


def load(talconfig, variables):
    """The reasons go to standard output, and only the verdict to standard error."""
    try:
        site = yaml.load(substitute(talconfig.read_text("utf-8-sig"), variables), Loader)
    except (LabError, OSError, yaml.YAMLError) as error:
        raise Unreadable(error) from error
    if found := list(issues(site)):
        print("There are issues with your Talhelper config file:")
        for field, message in found:
            print(f'field: "{field}"\n  * {message}')
        raise Unreadable("please fix issues with your config file")
    return site


def installer(site, node):
    """talosImageURL is taken as it is, whatever the schematic and machineSpec say."""
    spec = node.get("machineSpec") or {}
    name = f"{spec.get('mode', 'metal')}-installer" + "-secureboot" * bool(spec.get("secureboot"))
    url = (
        node.get("talosImageURL") or f"factory.talos.dev/{name}/{images.register(node.get('schematic', {}))}"
    )
    return f"{url}:{site['talosVersion']}"


def render(site, entry, secrets, read_patch):
    defaults = site.get("controlPlane" if entry.get("controlPlane") else "worker") or {}
    node = defaults | generate.present(**entry)
    main = generate.main_document(site, node, secrets, installer(site, node))
    if release(site["talosVersion"]) >= (1, 12):
        documents = [main, *generate.network_documents(node)]
    else:
        documents = [generate.single_document(main, node)]
    documents += [document("VolumeConfig", **each) for each in node.get("volumes", [])]
    documents += [document("UserVolumeConfig", **each) for each in node.get("userVolumes", [])]
    inherited = [] if entry.get("overridePatches") else defaults.get("patches") or []
    for patch in inherited + (entry.get("patches") or []) + (site.get("patches") or []):
        for each in filter(None, yaml.load_all(read_patch(patch), Loader)):
            generate.apply_patch(documents, each)
    return Config(dump(*documents)).text


def genconfig(talconfig, secret_file, env_file, out_dir):
    """Yields what each file is for, and its path. Nothing removes the file of a node that is gone."""
    variables = dict(os.environ)
    if env_file.exists():
        variables |= yaml.load(env_file.read_text(), yaml.BaseLoader) or {}

    def read_patch(patch):
        return substitute((talconfig.parent / patch[1:]).read_text(), variables) if patch[0] == "@" else patch

    site = load(talconfig, variables)
    secrets = yaml.safe_load(secret_file.read_text())
    for node in site["nodes"]:
        text = render(site, node, secrets, read_patch)
        write(path := f"{out_dir}/{site['clusterName']}-{node['hostname']}.yaml", text, 0o600)
        yield node["hostname"], path

    def addresses(nodes):
        return [address.strip() for node in nodes for address in node["ipAddress"].split(",")]

    endpoints = addresses(node for node in site["nodes"] if node.get("controlPlane"))
    client = certificates.talosconfig(
        site["clusterName"], secrets["certs"]["os"], "os:admin", endpoints, addresses(site["nodes"])
    )
    write(path := f"{out_dir}/talosconfig", dump(client), 0o600)
    yield None, path


def main():
    parser = argparse.ArgumentParser(prog="talhelper")
    parser.add_argument("command", choices=["genconfig"])
    parser.add_argument("-c", "--config-file", type=Path, default="talconfig.yaml")
    parser.add_argument("-s", "--secret-file", type=Path, default="talsecret.yaml")
    parser.add_argument("-e", "--env-file", type=Path, default="talenv.yaml")
    parser.add_argument("-o", "--out-dir", default="./clusterconfig")
    parser.add_argument("--offline-mode", action="store_true")
    options = parser.parse_args()
    try:
        for name, path in genconfig(
            options.config_file, options.secret_file, options.env_file, options.out_dir
        ):
            print(f"generated config for {name} in {path}" if name else f"generated client config in {path}")
    except (LabError, OSError, yaml.YAMLError) as error:
        step = "parse config file" if isinstance(error, Unreadable) else "generate talos config"
        sys.exit(f"{time.strftime('%Y/%m/%d %H:%M:%S')} failed to {step}: {error}")


if __name__ == "__main__":
    main()
