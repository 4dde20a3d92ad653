name: talos-rename-begun
talos:
  config: site/clusterconfig/talosconfig
  talconfig: site/talconfig.yaml
  render: talhelper genconfig
  dhcp:
  - 192.0.2.100-192.0.2.199
replacements:
- runbook: talos-rename
  old:
    name: k8s-3
    bmc:
      url: https://192.0.2.203
      username: operator
      password: file:bmc-password
      ca-file: pki/bmc-ca.crt
  new:
    name: k8s-4
    ip: 192.0.2.14
    maintenance-ip: 192.0.2.114
    mac: 00:50:56:00:00:0e
    disk:
      serial: SYS-k8s-4
    bmc:
      url: https://192.0.2.204
      username: operator
      password: file:bmc-password
      ca-file: pki/bmc-ca.crt
