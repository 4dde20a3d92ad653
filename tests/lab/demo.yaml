# The demo's one-replica service. It starts on worker-1, and takes 5 seconds to become ready.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 1
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker-1, worker-4]}]
      containers:
        - name: checkout
          image: lab.test/busybox:1
          command: [sh, -c, "trap exit TERM; (sleep 5; exec httpd -f -p 8080 -h /www) & wait"]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          # A proxy needs a moment to stop sending to a pod that terminates.
          lifecycle: {preStop: {sleep: {seconds: 2}}}
---
apiVersion: v1
kind: Service
metadata: {name: checkout, namespace: shop}
spec:
  type: NodePort
  selector: {app: checkout}
  ports: [{port: 80, targetPort: 8080, nodePort: 30081}]
