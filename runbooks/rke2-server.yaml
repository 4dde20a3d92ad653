summary: Replace an RKE2 server (combined, etcd-only or control-plane-only), adding before removing.
platform: rke2
roles: [server]
stop-on: [api-ready, old-vms, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, etcd-health, terraform,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [join-config, server-address, drain-forecast], name: preflight}
  - {do: snapshot}

  # etcd admits nobody while a voter is dead, so a dead one goes first.
  - {do: power-off, node: old, dead: true}
  - {do: out-of-service, node: old, dead: true}
  - {do: remove-member, node: old, dead: true}
  - {do: delete-node, node: old, dead: true}
  - {await: [etcd-health], name: etcd, dead: true}

  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {hook: before-join}
  - {do: join, node: new}
  - {await: [service, node-ready, node-identity, etcd-health, daemonsets, csi, charts], node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}

  - {do: cordon, node: old, dead: false}
  - {hook: before-drain}
  - {do: drain, node: old, dead: false}
  - {await: [workloads, volumes, pods-healthy], name: verify, dead: false}
  - {do: move-leader, node: old, dead: false}
  - {do: remove-member, node: old, dead: false}
  # pitwall disables the server first, and then waits. Journals number the two steps in the order written here.
  - {await: [etcd-health], name: etcd, dead: false}
  - {do: disable, node: old, dead: false}
  - {do: power-off, node: old, dead: false}
  - {do: delete-node, node: old, dead: false}
  - {hook: after-delete}
  - {await: [api-ready, etcd-health, node-ready, all-nodes, pods-healthy, workloads, volumes, dns, probes, rancher],
     name: finish}
