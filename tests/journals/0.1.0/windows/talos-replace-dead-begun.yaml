name: talos-replace-dead-begun
talos:
  config: site/clusterconfig/talosconfig
  talconfig: site/talconfig.yaml
  render: talhelper genconfig
  dhcp:
  - 192.0.2.100-192.0.2.199
replacements:
- runbook: talos-replace-dead
  old:
    name: k8s-3
    dead: true
    bmc:
      url: https://192.0.2.203
      username: operator
      password: file:bmc-password
      ca-file: pki/bmc-ca.crt
  new:
    name: k8s-3
    ip: 192.0.2.13
    maintenance-ip: 192.0.2.123
    mac: 00:50:56:00:01:0d
    disk:
      serial: SYS-k8s-3-new
    bmc:
      url: https://192.0.2.205
      username: operator
      password: file:bmc-password
      ca-file: pki/bmc-ca.crt
