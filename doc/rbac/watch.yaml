# All that pitwall reads. Bind both roles to whoever watches:
#
#   kubectl create clusterrolebinding pitwall-watch --clusterrole=pitwall-watch --user=USER
#   kubectl -n kube-system create rolebinding pitwall-watch --role=pitwall-watch --user=USER
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pitwall-watch}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  # Only for evidence: without it no gate changes.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes, volumeattachments], verbs: [list, watch]}
  # Whether a Job would be retried. Without it, every running Job's pod needs consent.
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  # Whether a workload's only pod serves an admission webhook or an aggregated API.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list, watch]}
  - {apiGroups: [""], resources: [services, namespaces], verbs: [list, watch]}
  # To measure downtime, and for a surge. Without them there is no surge, and downtime is unknown.
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list, watch]}
  # The nodes' heartbeats, after a server has left.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
  - {nonResourceURLs: [/readyz, /version], verbs: [get]}

  # Read only for a `critical` entry that matches no pod or workload.
  - {apiGroups: [batch], resources: [cronjobs], verbs: [list, watch]}

  # Each of these may be left out where its system is not installed.
  - {apiGroups: [k3s.cattle.io], resources: [etcdsnapshotfiles], verbs: [list, watch]}
  - {apiGroups: [upgrade.cattle.io], resources: [plans], verbs: [list, watch]}
  - {apiGroups: [longhorn.io], resources: [volumes, replicas, engines, nodes, settings], verbs: [list, watch]}
  - {apiGroups: [ceph.rook.io], resources: [cephclusters], verbs: [list, watch]}
  - {apiGroups: [kustomize.toolkit.fluxcd.io], resources: [kustomizations], verbs: [list, watch]}
  - {apiGroups: [helm.toolkit.fluxcd.io], resources: [helmreleases], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: pitwall-watch, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [pitwall], verbs: [get]}
