# yaml-language-server: $schema=https://raw.githubusercontent.com/budimanjojo/talhelper/master/pkg/config/schemas/talconfig.json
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
  # Rack A — top shelf
  - hostname: "k8s-1"
    ipAddress: "192.0.2.11"
    installDiskSelector:
      serial: "SYS-k8s-1"
    machineSpec:
      secureboot: false
    talosImageURL: &image factory.talos.dev/installer/c9078f9419961640c712a8bf2bb9174933dfcf1da383fd8ea2b7dc21493f8bac
    controlPlane: true
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0b"
        dhcp: false
        addresses:
          - "192.0.2.11/24"
        routes: &routes
          - network: "0.0.0.0/0"
            gateway: "192.0.2.1"
        mtu: 1500
        vip:
          ip: "${clusterVIP}"
  - hostname: "k8s-2"
    ipAddress: "192.0.2.12"
    installDiskSelector:
      serial: "SYS-k8s-2" # not the 1 TB one
    machineSpec:
      secureboot: false
    talosImageURL: *image
    controlPlane: true
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0c"
        dhcp: false
        addresses:
          - "192.0.2.12/24"
        routes: *routes
        mtu: 1500
        vip:
          ip: "${clusterVIP}"

  # Rack B — noisy fan
  - hostname: "k8s-3"
    ipAddress: "192.0.2.13"
    installDiskSelector:
      serial: "SYS-k8s-3"
    machineSpec:
      secureboot: false
    talosImageURL: *image
    controlPlane: true
    networkInterfaces:
      - deviceSelector:
          hardwareAddr: "00:50:56:00:00:0d"
        dhcp: false
        addresses: ["192.0.2.13/24"]
        routes:
          - network: "0.0.0.0/0"
            gateway: "192.0.2.1"
        mtu: 1500
        vip:
          ip: "${clusterVIP}"
    patches:
      - "@./patches/k8s-3/labels.yaml"

# Global patches
patches:
  - "@./patches/global/machine-time.yaml"

# Controller patches
controlPlane:
  patches:
    - "@./patches/controller/cluster.yaml"
