# All that pitwall changes. Bind these, and those of watch.yaml, to whoever drives a window:
#
#   kubectl create clusterrolebinding pitwall-act --clusterrole=pitwall-act --user=USER
#   kubectl -n kube-system create rolebinding pitwall-act --role=pitwall-act --user=USER
#   kubectl -n default create rolebinding pitwall-canary --role=pitwall-canary --user=USER
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pitwall-act}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # For a surge, which changes one label and one annotation. Without it, a workload's only pod is an outage.
  - {apiGroups: [""], resources: [pods], verbs: [patch]}
  # The runbook `drain` does without this one.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [delete]}
  # To evacuate a node. A cluster without Longhorn, or a window with `drain.evacuate: false`, does without.
  - {apiGroups: [longhorn.io], resources: [nodes], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: pitwall-act, namespace: kube-system}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [pitwall], verbs: [update]}
  # RKE2 turns a new machine away while an earlier one's node password is on record. Name each new node's
  # Secret here: without resourceNames, `list` would show every Secret of kube-system.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [worker-4.node-password.rke2]
    verbs: [list, watch]
---
# For the canary, in its namespace. A window that joins no node, or has `canary: false`, does without.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: pitwall-canary, namespace: default}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, delete]}
