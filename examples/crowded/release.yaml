# Nothing here has a uid, so it is applied on top of what already runs.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: revenue
value: 10000
---
# No node has 2 cores free, so this preempts the least important report.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      priorityClassName: revenue
      containers:
      - name: checkout
        image: shop/checkout:2.11.3
        resources:
          requests: {cpu: 2, memory: 2Gi}
---
# One replica fits. The other has no priority to preempt with, and stays Pending.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 2
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
      - name: search
        image: shop/search:7.0.4
        resources:
          requests: {cpu: 1800m, memory: 6Gi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: budget
  namespace: staging
spec:
  hard:
    requests.memory: 2Gi
---
# The nodes have room for all four, but the quota lets only two be created.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: preview
  namespace: staging
spec:
  replicas: 4
  selector:
    matchLabels: {app: preview}
  template:
    metadata:
      labels: {app: preview}
    spec:
      containers:
      - name: storefront
        image: shop/storefront:4.3.0-rc.1
        resources:
          requests: {cpu: 250m, memory: 1Gi}
