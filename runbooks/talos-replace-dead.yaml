summary: Replace a dead Talos node with new hardware that takes over its name and address.
caveat: The old disk still holds this node's identity. Wipe it before that machine is powered on again.
platform: talos
takeover: true
stop-on: [api-ready, old-vms, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, etcd-health,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [join-config, etcd-quorum, flux, drain-forecast], name: preflight}
  - {do: snapshot}
  - {do: cordon, node: old, dead: false}
  - {hook: before-drain}
  - {do: drain, node: old, dead: false}
  - {do: move-leader, node: old, dead: false}
  - {do: power-off, node: old}
  - {do: out-of-service, node: old, dead: true}

  # The new machine and its config are proven before the point of no return.
  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {do: scaffold}
  - {do: render}
  - {await: [join-config, version-skew], node: new, name: check-config}

  # The Node goes before the apply, or its deletion could hit the newcomer's.
  - {do: remove-member, node: old}
  - {do: delete-node, node: old}
  - {hook: after-delete}
  - {await: [node-identity, etcd-health], node: new, name: release}
  - {hook: before-join}
  - {do: apply}
  - {await: [service, node-ready, host-identity, node-identity, version-skew, etcd-health, daemonsets, csi],
     node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}
  - {await: [api-ready, node-parity, flux, pods-healthy, workloads, volumes, dns, probes], name: finish}
