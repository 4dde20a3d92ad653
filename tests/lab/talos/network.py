"""The links, addresses, routes and operators that a configuration gives one machine.

They are a model: of all this, the kernel gets only the one address at which the lab reaches the machine.
"""

import hashlib
import itertools
from ipaddress import ip_address, ip_interface, ip_network

from labkit import BALANCER, GATEWAY

from . import cel, hardware, maintenance_ip, recall
from .config import dig

LAB = ip_network(f"{GATEWAY}/24", strict=False)
METRIC = 1024
SELECTORS = ["hardwareAddr", "permanentAddr", "pciID", "driver", "busPath"]
# Any of these documents, or one for DHCP, turns the default DHCP off on every link.
LINK_KINDS = {
    "LinkConfig": "",
    "BondConfig": "bond",
    "BridgeConfig": "bridge",
    "VLANConfig": "vlan",
    "DummyLinkConfig": "dummy",
    "WireguardConfig": "wireguard",
    "VRFConfig": "vrf",
}
DRIVERS = {"bond": "bonding", "vlan": "802.1Q VLAN Support"}


def lease(machine):
    """The hostname, if any, and the address that the site has ready for a machine."""
    return recall(machine, "reservation", (None, maintenance_ip(machine)))


def family(address):
    return "inet6" if ":" in address else "inet4"


def physical(link):
    return link["type"] == "ether" and not link["kind"]


def vlan_name(parent, number):
    if len(parent) > 10:
        parent = parent[:4] + hashlib.sha256(parent.encode()).hexdigest()[:6]
    return f"{parent}.{number}"


def as_cel(link):
    names = {"busPath": "bus_path", "pciID": "pciid", "altNames": "alt_names", "linkState": "link_state"}
    fields = {names.get(key, key): link[key] for key in [*names, "driver", "index", "mtu"]} | {"type": 1}
    address = bytes.fromhex(link["permanentAddr"].replace(":", ""))
    return fields | {"hardware_addr": address, "permanent_addr": address}


class Network:
    """`links`, `addresses`, `routes` and `operators` hold the resources' specs by ID."""

    def __init__(self, machine, config=None):
        self.machine, self.links, self.addresses, self.routes, self.operators = machine, {}, {}, {}, {}
        self.add_link("lo", "", "00:00:00:00:00:00", type="loopback", mtu=65536, operationalState="unknown")
        self.links["lo"] |= {"flags": "UP,LOOPBACK,RUNNING,LOWER_UP", "queueDisc": "noqueue"}
        self.add_link("bond0", "bond", "6e:1f:c4:09:aa:31")  # the kernel makes it unasked
        self.set_down(self.links["bond0"])
        for name, mac in hardware.macs(machine).items():
            card = dict(zip(("busPath", "driver", "pciID"), hardware.CARDS[name], strict=True))
            self.add_link(name, "", mac, permanentAddr=mac, altNames=["enx" + mac.replace(":", "")], **card)
        for address in ("127.0.0.1/8", "::1/128"):
            self.add_address("lo", address, scope="host")

        self.wanted = []  # each configured link, in the shape of a link document
        if config:
            self.alias(config)
            self.read_devices(config.get("machine.network.interfaces", []))
            self.read_documents(config)
        self.build()
        if not (config and config.of_kind(*LINK_KINDS, "DHCPv4Config", "DHCPv6Config")):
            self.default_dhcp()

        named = (config and config.hostname) or lease(machine)[0]
        self.fqdn = named or f"talos-{machine.uuid[:3]}-{machine.uuid[3:6]}"
        self.hostname, _, self.domain = self.fqdn.partition(".")

    # Reading the configuration.

    def resolve(self, name):
        for known, link in self.links.items():
            if name not in self.links and name in (link.get("alias"), *link.get("altNames", [])):
                return known
        return name

    def alias(self, config):
        """An alias that matches several links names none, unless it is a pattern."""
        cards = [link for link in self.links.values() if physical(link)]
        for document in sorted(config.of_kind("LinkAliasConfig"), key=lambda it: it["name"]):
            matches = [it for it in cards if cel.selects_link(document["selector"]["match"], as_cel(it))]
            if len(matches) == 1 or ("%d" in document["name"] and config.release >= (1, 13)):
                for number, link in enumerate([it for it in matches if "alias" not in it]):
                    link["alias"] = document["name"].replace("%d", str(number))

    def select(self, selector):
        def matches(link):
            tests = [cel.glob(selector[key], link.get(key, "")) for key in SELECTORS if selector.get(key)]
            tests += [selector["physical"] == physical(link)] if "physical" in selector else []
            return tests and all(tests)

        return sorted(name for name, link in self.links.items() if matches(link))

    def read_devices(self, devices):
        """A selector configures every link that it matches. One that matches none is no error."""
        for device in devices:
            members = dig(device, "bond.interfaces") or dig(device, "bridge.interfaces") or []
            if selectors := dig(device, "bond.deviceSelectors"):
                members = [
                    it for each in selectors for it in self.select(each) if it != device.get("interface")
                ]
                if not members:
                    continue
            kind = next((each for each in ("bond", "bridge", "dummy", "wireguard") if device.get(each)), "")
            selector = device.get("deviceSelector")
            for name in self.select(selector) if selector else [device["interface"]]:
                if device.get("ignore"):
                    self.wanted.append({"name": name})
                    continue
                self.read_device(
                    device, name=name, kind=kind, links=members, bondMode=dig(device, "bond.mode")
                )
                for vlan in device.get("vlans", []):
                    number = vlan["vlanId"]
                    self.read_device(
                        vlan, name=vlan_name(name, number), kind="vlan", parent=name, vlanID=number
                    )

    def read_device(self, device, **link):
        options = device.get("dhcpOptions") or {}
        link |= {
            "mtu": device.get("mtu"),
            "addresses": [{"address": each} for each in device.get("addresses") or []],
            "routes": [each | {"destination": each.get("network")} for each in device.get("routes") or []],
            "vip": dig(device, "vip.ip"),
        }
        for operator, asked in (("dhcp4", options.get("ipv4", True)), ("dhcp6", options.get("ipv6"))):
            if device.get("dhcp") and asked:
                link[operator] = options.get("routeMetric") or METRIC
        self.wanted.append(link)

    def read_documents(self, config):
        self.wanted += [each | {"kind": LINK_KINDS[each["kind"]]} for each in config.of_kind(*LINK_KINDS)]
        for each in config.of_kind("DHCPv4Config", "DHCPv6Config"):
            self.wanted.append(
                {"name": each["name"], f"dhcp{each['kind'][5]}": each.get("routeMetric", METRIC)}
            )
        self.wanted += [{"name": it["link"], "vip": it["name"]} for it in config.of_kind("Layer2VIPConfig")]

    # Making what it asks for.

    def add_link(self, name, kind, mac, **more):
        index = self.links[name]["index"] if name in self.links else len(self.links) + 1
        self.links[name] = {
            "index": index,
            "type": "nohdr" if kind == "wireguard" else "ether",
            "linkIndex": 0,
            "flags": "UP,BROADCAST,RUNNING,MULTICAST,LOWER_UP",
            "hardwareAddr": mac,
            "permanentAddr": "",
            "broadcastAddr": "ff:ff:ff:ff:ff:ff",
            "mtu": 1500,
            "queueDisc": "noqueue" if kind else "mq",
            "operationalState": "up",
            "kind": kind,
            "slaveKind": "",
            "linkState": True,
        } | ({"driver": DRIVERS.get(kind, kind)} if kind else {})
        self.links[name] |= more
        return self.links[name]

    def set_down(self, link):
        link |= {"operationalState": "down", "linkState": False, "flags": "BROADCAST,MULTICAST"}

    def add_master(self, wanted):
        kind, names = wanted["kind"], map(self.resolve, wanted.get("links", []))
        members = [self.links[name] for name in names if name in self.links]
        mac = wanted.get("hardwareAddr") or (members[0]["hardwareAddr"] if members else "6e:1f:c4:09:aa:32")
        master = self.add_link(wanted["name"], kind, mac)
        for member in members:
            member |= {"masterIndex": master["index"], "slaveKind": kind}
        if kind == "bond":
            master["bondMaster"] = {"mode": wanted.get("bondMode") or "balance-rr"}
            for member in members:
                member["hardwareAddr"] = mac
        if kind in ("bond", "bridge") and not members:
            self.set_down(master)

    def add_vlan(self, wanted):
        if parent := self.links.get(self.resolve(wanted["parent"])):
            vlan = {"vlanID": wanted["vlanID"], "vlanProtocol": wanted.get("vlanMode", "802.1q")}
            self.add_link(
                wanted["name"], "vlan", parent["hardwareAddr"], linkIndex=parent["index"], vlan=vlan
            )

    def build(self):
        logical = [each for each in self.wanted if each.get("kind")]
        made = set()
        while logical:  # a link waits for those that it stands on
            waiting = {each["name"] for each in logical} - made
            free = (it for it in logical if not waiting & {it.get("parent"), *it.get("links", [])})
            logical.remove(wanted := next(free, logical[0]))
            (self.add_vlan if wanted["kind"] == "vlan" else self.add_master)(wanted)
            made.add(wanted["name"])
        for wanted in self.wanted:
            name = self.resolve(wanted["name"])
            if link := self.links.get(name):
                link["mtu"] = wanted.get("mtu") or link["mtu"]
                if wanted.get("up") is False:
                    self.set_down(link)
                for each in wanted.get("addresses") or []:
                    self.add_address(name, each["address"])
                for each in wanted.get("routes") or []:
                    self.add_route(name, each.get("destination"), each.get("gateway"), each.get("metric"))
        for wanted, operator in itertools.product(self.wanted, ("dhcp4", "dhcp6", "vip")):
            if setting := wanted.get(operator):
                self.add_operator(self.resolve(wanted["name"]), operator, setting)

    def default_dhcp(self):
        configured = {self.resolve(name) for it in self.wanted for name in [it["name"], *it.get("links", [])]}
        for name in sorted(hardware.CARDS.keys() - configured):
            self.add_operator(name, "dhcp4", METRIC, "default")

    def add_operator(self, name, operator, setting, layer="configuration"):
        spec = {"operator": operator, "linkName": name, "requireUp": True, "layer": layer}
        if operator == "vip":
            self.operators[f"vip/{name}/{setting}"] = spec | {"vip": {"ip": setting, "gratuitousARP": True}}
            return
        self.operators[f"{operator}/{name}"] = spec | {operator: {"routeMetric": setting}}
        if operator == "dhcp4" and self.plugged_in(name, tagged=False):
            self.add_address(name, f"{lease(self.machine)[1]}/{LAB.prefixlen}")
            self.add_route(name, None, GATEWAY, setting, "boot")

    def address_spec(self, name, address, scope="global"):
        spec = {"address": address, "linkIndex": self.links[name]["index"], "linkName": name}
        return spec | {"family": family(address), "scope": scope, "flags": "permanent", "priority": 0}

    def add_address(self, name, text, scope="global"):
        address = ip_interface(text)
        self.addresses[f"{name}/{address}"] = self.address_spec(name, str(address), scope)
        if scope == "global" and address.network.num_addresses > 1:
            self.add_route(name, str(address.network), None, 256 * (address.version == 6), "kernel")

    def add_route(self, name, destination, gateway, metric, protocol="static"):
        kind = family(gateway or destination or "")
        destination, gateway = "" if (destination or "/0").endswith("/0") else destination, gateway or ""
        priority = metric if protocol == "kernel" else metric or METRIC
        self.routes[f"{name}/" * (kind == "inet6") + f"{kind}/{gateway}/{destination}/{priority}"] = {
            "family": kind,
            "dst": destination,
            "src": "",
            "gateway": gateway,
            "outLinkIndex": self.links[name]["index"],
            "outLinkName": name,
            "table": "main",
            "priority": priority,
            "scope": "global" if gateway or kind == "inet6" else "link",
            "type": "unicast",
            "flags": "",
            "protocol": protocol,
        }

    # What comes of it.

    def plugged_in(self, name, tagged=True):
        """Whether the link stands on eth0. The lab's switch passes every VLAN, but DHCP serves none."""
        link = self.links.get(name)
        if not link or not link["linkState"]:
            return False
        below = [
            other
            for other, it in self.links.items()
            if it.get("masterIndex") == link["index"] or (tagged and it["index"] == link["linkIndex"])
        ]
        return name == "eth0" or any(self.plugged_in(other, tagged) for other in below)

    @property
    def address(self):
        """Where the lab reaches the machine, or nothing if the machine is dark. A static address wins."""
        for spec in self.addresses.values():
            address, name = spec["address"].partition("/")[0], spec["linkName"]
            if ip_address(address) in LAB and self.plugged_in(name) and not self.links[name]["slaveKind"]:
                return address
        return ""

    def vip_addresses(self):
        """What the holder of the VIP has besides."""
        names = [it["linkName"] for it in self.operators.values() if dig(it, "vip.ip") == BALANCER]
        address = f"{BALANCER}/32"
        return {f"{name}/{address}": self.address_spec(name, address) for name in names if name in self.links}

    @property
    def identity(self):
        """For labkit/settle."""
        return f"hostname={self.hostname} address={self.address}\n"
