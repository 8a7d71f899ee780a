# A cluster with too little room: one pod stays Pending, a quota refuses two,
# and one is preempted. Try:
#
#   stowage plan examples/crowded
#   stowage explain deploy/search -f examples/crowded
#   stowage explain deploy/checkout -f examples/crowded
apiVersion: stowage/v1
kind: Cluster
metadata:
  name: crowded
spec:
  platform: generic
  zones: [a, b]
  pools:
  - name: general
    count: 2
    capacity: {cpu: 4, memory: 16Gi, pods: 30}
  - name: gpu
    count: 1
    capacity: {cpu: 8, memory: 32Gi, pods: 30, nvidia.com/gpu: 1}
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
