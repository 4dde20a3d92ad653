---
clusterName: lab

talosVersion: "${talosVersion}"
kubernetesVersion: "${kubernetesVersion}"

endpoint: https://${clusterVIP}:6443
additionalApiServerCertSans: &sans
  - "127.0.0.1"
  - "${clusterVIP}"
additionalMachineCertSans: *sans

clusterPodNets: ["10.42.0.0/16"]
clusterSvcNets: ["10.43.0.0/16"]

# The CNI comes from Flux
cniConfig:
  name: none

nodes:
  - hostname: "k8s-1.${domain}"
    ipAddress: "192.0.2.11"
    controlPlane: true
    installDiskSelector:
      serial: "SYS-k8s-1"
    nodeLabels:
      topology.kubernetes.io/zone: rack-a
    userVolumes:
      - name: data
        provisioning:
          diskSelector:
            match: disk.serial == "DATA-k8s-1"
          minSize: 100GiB
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0b"
        addresses: ["192.0.2.11/24"]
        routes:
          - network: "0.0.0.0/0"
            gateway: "${gateway}"
        vip:
          ip: "${clusterVIP}"
        vlans:
          - vlanId: 20 # the load balancers' network
            addresses: ["198.51.100.11/24"]
      - interface: bond0 # storage
        bond:
          mode: active-backup
          deviceSelectors:
            - permanentAddr: "00:50:56:01:00:0b"
            - permanentAddr: "00:50:56:02:00:0b"
        addresses: ["203.0.113.11/24"]
        mtu: 9000

  - hostname: "k8s-2.${domain}"
    ipAddress: "192.0.2.12"
    controlPlane: true
    installDiskSelector:
      serial: "SYS-k8s-2"
    nodeLabels:
      topology.kubernetes.io/zone: rack-a
    userVolumes:
      - name: data
        provisioning:
          diskSelector:
            match: disk.serial == "DATA-k8s-2"
          minSize: 100GiB
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0c"
        addresses: ["192.0.2.12/24"]
        routes:
          - network: "0.0.0.0/0"
            gateway: "${gateway}"
        vip:
          ip: "${clusterVIP}"
        vlans:
          - vlanId: 20 # the load balancers' network
            addresses: ["198.51.100.12/24"]
      - interface: bond0 # storage
        bond:
          mode: active-backup
          deviceSelectors:
            - permanentAddr: "00:50:56:01:00:0c"
            - permanentAddr: "00:50:56:02:00:0c"
        addresses: ["203.0.113.12/24"]
        mtu: 9000

  - hostname: "k8s-3.${domain}"
    ipAddress: "192.0.2.13"
    controlPlane: true
    installDiskSelector:
      serial: "SYS-k8s-3"
    nodeLabels:
      topology.kubernetes.io/zone: rack-b
    userVolumes:
      - name: data
        provisioning:
          diskSelector:
            match: disk.serial == "DATA-k8s-3"
          minSize: 100GiB
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0d"
        addresses: ["192.0.2.13/24"]
        routes:
          - network: "0.0.0.0/0"
            gateway: "${gateway}"
        vip:
          ip: "${clusterVIP}"
        vlans:
          - vlanId: 20 # the load balancers' network
            addresses: ["198.51.100.13/24"]
      - interface: bond0 # storage
        bond:
          mode: active-backup
          deviceSelectors:
            - permanentAddr: "00:50:56:01:00:0d"
            - permanentAddr: "00:50:56:02:00:0d"
        addresses: ["203.0.113.13/24"]
        mtu: 9000

# Global patches
patches:
  - "@./patches/global/machine-time.yaml"

controlPlane:
  schematic: &schematic
    customization:
      systemExtensions:
        officialExtensions:
          - siderolabs/iscsi-tools
  patches:
    - "@./patches/controller/cluster.yaml"

worker:
  schematic: *schematic
