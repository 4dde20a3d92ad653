summary: Add a Talos node, from a machine in maintenance mode.
platform: talos
stop-on: [api-ready, host-identity, node-identity, service, node-ready, daemonsets, csi,
          volumes, pods-healthy, workloads, etcd-health,
          dns, probes, rancher, controllers, permissions]
steps:
  - {await: [join-config, flux], name: preflight}
  - {do: snapshot}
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
  - {await: [api-ready, flux, pods-healthy, workloads, dns, probes], name: finish}
