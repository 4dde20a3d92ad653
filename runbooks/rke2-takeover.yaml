summary: Replace an RKE2 worker or server with a machine that takes over its name or address.
caveat: The old machine still starts RKE2 under this identity when it boots. Remove it once the window is over.
platform: rke2
takeover: true
stop-on: [api-ready, old-vms, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, etcd-health, terraform,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [join-config, etcd-quorum, server-address, drain-forecast], name: preflight}
  - {do: snapshot}
  - {do: cordon, node: old, dead: false}
  - {hook: before-drain}
  - {do: drain, node: old, dead: false}
  - {await: [workloads, volumes, pods-healthy], name: verify, dead: false}
  - {do: move-leader, node: old, dead: false}
  - {do: power-off, node: old}
  - {do: out-of-service, node: old, dead: true}

  # Until the new machine has passed, the way back is only to swap the power again.
  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}

  - {do: remove-member, node: old}
  - {do: delete-node, node: old}
  - {hook: after-delete}
  - {await: [node-identity, etcd-health], node: new, name: release}
  - {hook: before-join}
  - {do: join, node: new}
  - {await: [service, node-ready, node-identity, etcd-health, daemonsets, csi, charts], node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}
  - {await: [api-ready, all-nodes, pods-healthy, workloads, volumes, dns, probes, rancher],
     name: finish}
