summary: Cordon and drain one node of any Kubernetes cluster, between gates.
caveat: The node stays cordoned.
stop-on: [api-ready, node-identity, node-ready, volumes, pods-healthy, workloads,
          dns, storage-redundancy, probes, rancher, controllers, permissions]
steps:
  - {await: [drain-forecast], name: preflight}
  - {do: cordon, node: old}
  - {do: cordon-others}
  - {hook: before-drain}
  - {do: drain, node: old}
  - {await: [workloads, volumes, pods-healthy, dns, probes, rancher], name: verify}
