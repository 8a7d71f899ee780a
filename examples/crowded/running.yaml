# What already runs, as `kubectl get pods -o yaml` would give it. The uid makes a
# pod live: it keeps its node and its priority, and is not admitted again.
apiVersion: v1
kind: Pod
metadata:
  name: sales-report
  namespace: analytics
  uid: 6f1c2a9e-3b57-4d0a-9c41-7e8d5b20a113
spec:
  nodeName: general-1
  priority: 100
  containers:
  - name: report
    image: shop/report:2.0.1
    resources:
      requests: {cpu: 3, memory: 4Gi}
status:
  phase: Running
---
apiVersion: v1
kind: Pod
metadata:
  name: stock-report
  namespace: analytics
  uid: b84d07c2-91ae-4f36-8d25-0c3f6a7e4952
spec:
  nodeName: general-2
  priority: 500
  containers:
  - name: report
    image: shop/report:2.0.1
    resources:
      requests: {cpu: 2500m, memory: 4Gi}
status:
  phase: Running
