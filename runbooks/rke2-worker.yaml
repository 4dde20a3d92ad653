summary: Replace an RKE2 worker with a prepared machine that has a name and address of its own.
platform: rke2
roles: [worker]
stop-on: [api-ready, old-vms, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, terraform,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [drain-forecast], name: preflight, dead: false}

  # A dead node's pods and volumes are released first, so that they can start anywhere.
  - {do: power-off, node: old, dead: true}
  - {do: out-of-service, node: old, dead: true}

  - {do: power-on, node: new}
  - {await: [host-identity, version-skew, join-config], node: new, name: validate}
  - {hook: before-join}
  - {do: join, node: new}
  - {await: [service, node-ready, node-identity, daemonsets, csi], node: new, name: prove}
  - {do: pull-images}
  - {hook: after-join}
  - {do: run-canary}

  - {do: cordon, node: old, dead: false}
  - {do: cordon-others}
  - {hook: before-drain}
  - {do: drain, node: old, dead: false}
  - {await: [workloads, volumes, pods-healthy], name: verify}
  - {do: power-off, node: old, dead: false}
  - {do: delete-node, node: old}
  - {hook: after-delete}
  - {await: [node-ready, pods-healthy, workloads, volumes, dns, probes, rancher], name: finish}
