# What Longhorn's chart installs, as far as the stand-in needs it. The webhook comes last.
apiVersion: v1
kind: Namespace
metadata: {name: longhorn-system}
---
apiVersion: longhorn.io/v1beta2
kind: Setting
metadata: {name: storage-over-provisioning-percentage, namespace: longhorn-system}
value: "100"
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: longhorn-manager, namespace: longhorn-system}
spec:
  selector: {matchLabels: {app: longhorn-manager}}
  template:
    metadata: {labels: {app: longhorn-manager}}
    spec:
      terminationGracePeriodSeconds: 2
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]
      containers: [{name: longhorn-manager, image: "lab.test/busybox:1"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: longhorn-webhook-validator}
webhooks:
  - name: validator.longhorn.io
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    rules: [{apiGroups: [longhorn.io], apiVersions: [v1beta2], operations: [UPDATE, DELETE], resources: [nodes]}]
