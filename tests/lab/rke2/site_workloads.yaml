# Workloads like a real site's, in the order of their creation. tests/lab/add-workloads adds them.

# A database whose pods belong to an operator's own kind. cnpg.py makes its pods, claims, Services and budget.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.postgresql.cnpg.io}
spec:
  group: postgresql.cnpg.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.instances, statusReplicasPath: .status.instances}
---
apiVersion: v1
kind: Namespace
metadata: {name: data}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pg-1}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: data, name: pg-1}
  csi: {driver: csi.lab.test, volumeHandle: pg-1}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: pg-2}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: data, name: pg-2}
  csi: {driver: csi.lab.test, volumeHandle: pg-2}
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: pg, namespace: data}
spec:
  instances: 2
  storage: {size: 1Gi}
  affinity:
    podAntiAffinityType: required
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}
---
# A local volume that is bound, and that no pod uses now.
apiVersion: v1
kind: PersistentVolume
metadata: {name: archive}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: data, name: archive}
  local: {path: /var/lib/local-path-provisioner/archive}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: archive, namespace: data}
spec:
  accessModes: [ReadWriteOnce]
  volumeName: archive
  resources: {requests: {storage: 1Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report, namespace: data}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {app: report}}
        spec:
          restartPolicy: Never
          containers:
            - {name: report, image: lab.test/busybox:1, command: [sh, -c, "trap 'exit 143' TERM; sleep 15 & wait"]}
---
# A pod that tolerates every taint, the cordon's too. Its preference makes sure that it comes back to worker-1.
apiVersion: v1
kind: Namespace
metadata: {name: tigera-operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: tigera-operator, namespace: tigera-operator}
spec:
  replicas: 1
  selector: {matchLabels: {name: tigera-operator}}
  template:
    metadata: {labels: {name: tigera-operator, k8s-app: tigera-operator}}
    spec:
      hostNetwork: true
      tolerations: [{operator: Exists, effect: NoExecute}, {operator: Exists, effect: NoSchedule}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}
      containers: [{name: tigera-operator, image: lab.test/busybox:1}]
---
# Both DNS replicas on worker-1, with no budget. They answer no queries: pods go on using the lab's kube-dns.
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 2
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      priorityClassName: system-cluster-critical
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}
      containers:
        - name: coredns
          image: lab.test/busybox:1
          command: [sh, -c, "trap exit TERM; sleep 2; httpd -f -p 8181 -h /www & wait"]
          readinessProbe: {httpGet: {port: 8181}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: coredns, namespace: kube-system, labels: {k8s-app: kube-dns}}
spec:
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}]
---
# A fail-closed webhook with both replicas on worker-2. Without them no pod can be made, not even their successors.
apiVersion: v1
kind: Namespace
metadata: {name: policy}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: admission, namespace: policy}
spec:
  replicas: 2
  selector: {matchLabels: {app: admission}}
  template:
    metadata: {labels: {app: admission}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-2]}]}
      containers:
        - name: admission
          image: lab.test/busybox:1
          command:
            - sh
            - -c
            - |
              trap exit TERM
              nc -ll -p 8443 -e nc 192.0.2.1 9443 &
              sleep 2
              httpd -f -p 8181 -h /www & wait
          readinessProbe: {httpGet: {port: 8181}, periodSeconds: 1, timeoutSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: admission, namespace: policy}
spec:
  selector: {app: admission}
  ports: [{port: 443, targetPort: 8443}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: pod-policy}
webhooks:
  - name: pod-policy.lab.test
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig: {service: {namespace: policy, name: admission}}
