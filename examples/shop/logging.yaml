# One pod on every node, placed before anything else.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
  namespace: kube-system
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      priorityClassName: system-node-critical
      # Without this it would stay off the tainted data nodes.
      tolerations:
      - {operator: Exists}
      containers:
      - name: agent
        image: shop/log-agent:3.1.0
        resources:
          requests: {cpu: 100m, memory: 256Mi}
          limits: {memory: 256Mi}
