# What runs in the lab's cluster, in the order of its creation.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: csi.lab.test}
spec: {attachRequired: true}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: db}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  claimRef: {namespace: shop, name: data-db-0}
  csi: {driver: csi.lab.test, volumeHandle: db}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data-db-0, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  volumeName: db
  resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: csi-node, namespace: kube-system}
spec:
  selector: {matchLabels: {app: csi-node}}
  template:
    metadata: {labels: {app: csi-node}}
    spec:
      priorityClassName: system-node-critical
      hostNetwork: true
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 2
      tolerations: [{operator: Exists}]
      containers:
        - name: plugin
          image: lab.test/busybox:1
          command:
            - sh
            - -c
            - |
              test ! -e /faults/broken-csi || { echo cannot reach the storage backend; exit 1; }
              exec /usr/bin/python3 -I /plugin.py
          env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          securityContext: {privileged: true}
          volumeMounts:
            - {name: usr, mountPath: /usr, readOnly: true}
            - {name: lib, mountPath: /lib, readOnly: true}
            - {name: lib64, mountPath: /lib64, readOnly: true}
            - {name: plugin, mountPath: /plugin.py, readOnly: true}
            - {name: faults, mountPath: /faults, readOnly: true}
            - {name: volumes, mountPath: /volumes}
            - {name: kubelet, mountPath: /var/lib/kubelet, mountPropagation: Bidirectional}
      volumes:
        - {name: usr, hostPath: {path: /usr}}
        - {name: lib, hostPath: {path: /lib}}
        - {name: lib64, hostPath: {path: /run/lab/lib64}}
        - {name: plugin, hostPath: {path: /run/lab/code/labkit/csi.py}}
        - {name: faults, hostPath: {path: /run/lab/machine/faults}}
        - {name: volumes, hostPath: {path: /run/lab/volumes}}
        - {name: kubelet, hostPath: {path: /var/lib/kubelet}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cni-agent, namespace: kube-system}
spec:
  selector: {matchLabels: {k8s-app: cni-agent}}
  template:
    metadata: {labels: {k8s-app: cni-agent}}
    spec:
      priorityClassName: system-node-critical
      hostNetwork: true
      terminationGracePeriodSeconds: 2
      tolerations: [{operator: Exists}]
      containers: [{name: agent, image: lab.test/busybox:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: metrics-server, namespace: kube-system}
spec:
  replicas: 1
  selector: {matchLabels: {k8s-app: metrics-server}}
  template:
    metadata: {labels: {k8s-app: metrics-server}}
    spec:
      priorityClassName: system-cluster-critical
      terminationGracePeriodSeconds: 2
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-2]}]}
      containers: [{name: metrics-server, image: lab.test/busybox:1}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  replicas: 1
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      terminationGracePeriodSeconds: 2
      # On worker-1, else on its replacement, and only then on worker-2.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1]}]}
            - weight: 100
              preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: NotIn, values: [worker-2]}]}
      containers:
        - name: db
          image: lab.test/busybox:1
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      terminationGracePeriodSeconds: 2
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway,
           labelSelector: {matchLabels: {app: web}}}
      containers:
        - name: web
          image: lab.test/busybox:1
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /www & wait"]
          ports: [{containerPort: 8080}]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 2}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  selector: {app: web}
  clusterIP: 10.43.0.80
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: shop}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: web}}
