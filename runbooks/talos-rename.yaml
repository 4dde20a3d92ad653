summary: Replace a Talos node with one that has another name and address, adding before removing.
platform: talos
stop-on: [api-ready, old-vms, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, etcd-health,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [join-config, flux, drain-forecast], name: preflight}
  - {do: snapshot}

  # etcd admits nobody while a voter is dead, so a dead one goes first.
  - {do: power-off, node: old, dead: true}
  - {do: out-of-service, node: old, dead: true}
  - {do: remove-member, node: old, dead: true}
  - {do: delete-node, node: old, dead: true}

  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {do: scaffold}
  - {do: render}
  - {await: [join-config, version-skew], node: new, name: check-config}
  - {hook: before-join}
  - {do: apply}
  - {await: [service, node-ready, host-identity, node-identity, version-skew, etcd-health, daemonsets, csi],
     node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}

  - {do: cordon, node: old, dead: false}
  - {hook: before-drain}
  - {do: drain, node: old, dead: false}
  - {await: [workloads, volumes, pods-healthy], name: verify, dead: false}
  - {do: move-leader, node: old, dead: false}
  # The reset leaves etcd by itself. After a remove-member, it could reboot the node unwiped.
  - {do: reset, node: old, dead: false}
  - {do: delete-node, node: old, dead: false}
  - {hook: after-delete}
  - {do: remove-block}
  - {do: render}
  - {await: [api-ready, etcd-health, node-ready, node-parity, flux, pods-healthy, workloads, volumes, dns,
             probes], name: finish}
