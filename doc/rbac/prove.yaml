# Optional: what pitwall needs to prove that each pod can be made again. Without a rule, `plan` says what it
# could not prove.
#
#   kubectl create clusterrolebinding pitwall-prove --clusterrole=pitwall-prove --user=USER
#
# pitwall creates pods only in dry runs, and asks only whether a Secret exists. Kubernetes has no narrower
# right for either, so give this role only to someone who may run any pod and read any Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pitwall-prove}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts], verbs: [get]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
