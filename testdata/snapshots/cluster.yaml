# A small live cluster in which most relations between names decide something.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: alder
    uid: node-uid-1
    labels: {kubernetes.io/hostname: alder, kubernetes.io/os: linux, topology.kubernetes.io/zone: north, acme.example/generation: "9"}
  spec: {providerID: "acme://confidential"}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "20"}
    addresses: [{type: InternalIP, address: 192.0.2.1}]
- apiVersion: v1
  kind: Node
  metadata:
    name: birch
    uid: node-uid-2
    labels: {kubernetes.io/hostname: birch, kubernetes.io/os: linux, topology.kubernetes.io/zone: south, acme.example/generation: "12"}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "20", acme.example/dongle: "1"}
- apiVersion: v1
  kind: Node
  metadata:
    name: cedar
    uid: node-uid-3
    labels: {kubernetes.io/hostname: cedar, kubernetes.io/os: linux, topology.kubernetes.io/zone: south, acme.example/generation: "30"}
  status:
    allocatable: {cpu: "4", memory: 16Gi, pods: "20"}
    images: [{names: ["registry.example/storefront:latest"], sizeBytes: 900000000}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: storefront-7d9c8-abcde
    namespace: shop
    uid: pod-uid-1
    labels: {tier: storefront, pod-template-hash: 7d9c8}
    annotations: {acme.example/owner: confidential, kubernetes.io/change-cause: confidential}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: storefront-7d9c8, uid: set-uid-1, controller: true}]
  spec:
    nodeName: alder
    containers:
    - name: server
      image: registry.example/storefront
      command: [confidential]
      env: [{name: PASSWORD, value: confidential}]
      resources: {requests: {cpu: "1"}}
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: ledger-10
    namespace: shop
    uid: pod-uid-2
    labels: {tier: ledger}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: ledger, uid: set-uid-2, controller: true}]
  spec:
    nodeName: birch
    containers: [{name: server, image: "registry.example/ledger:2", resources: {requests: {cpu: "2"}}}]
    volumes: [{name: books, persistentVolumeClaim: {claimName: books-ledger-10}}]
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata: {name: signer, namespace: bank, uid: pod-uid-3}
  spec:
    containers: [{name: server, image: "registry.example/signer:1", resources: {limits: {acme.example/dongle: "2"}, requests: {acme.example/dongle: "2"}}}]
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: "False", reason: Unschedulable, message: "0/3 nodes are available: 3 Insufficient acme.example/dongle."}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: allowance, namespace: shop, uid: quota-uid-1}
  spec: {hard: {swift.storageclass.storage.k8s.io/persistentvolumeclaims: "4"}}
  status: {used: {swift.storageclass.storage.k8s.io/persistentvolumeclaims: "2"}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: crate-1, uid: volume-uid-1}
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    storageClassName: swift
    claimRef: {namespace: shop, name: books-ledger-10}
    csi: {driver: hostpath.acme.example, volumeHandle: crate-1, volumeAttributes: {key: confidential}, nodeStageSecretRef: {name: confidential}}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [south]}]}]}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: crate-2, uid: volume-uid-2}
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    storageClassName: swift
    claimRef: {namespace: shop, name: books-ledger-11}
    csi: {driver: hostpath.acme.example, volumeHandle: crate-2}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [birch]}]}]}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: books-ledger-10, namespace: shop, uid: claim-uid-1, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {accessModes: [ReadWriteOnce], storageClassName: swift, volumeName: crate-1, resources: {requests: {storage: 1Gi}}}
  status: {phase: Bound}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: books-ledger-11, namespace: shop, uid: claim-uid-2, annotations: {pv.kubernetes.io/bind-completed: "yes"}}
  spec: {accessModes: [ReadWriteOnce], storageClassName: swift, volumeName: crate-2, resources: {requests: {storage: 1Gi}}}
  status: {phase: Bound}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: storefront, namespace: shop, uid: deployment-uid-1}
  spec:
    replicas: 1
    selector: {matchLabels: {tier: storefront}}
    template:
      metadata: {labels: {tier: storefront}}
      spec:
        containers: [{name: server, image: registry.example/storefront, resources: {requests: {cpu: "1"}}}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: acme.example/generation, operator: Gt, values: ["11"]}]}]
  status: {replicas: 1}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: ledger, namespace: shop, uid: set-uid-2}
  spec:
    replicas: 1
    ordinals: {start: 10}
    podManagementPolicy: Parallel
    selector: {matchLabels: {tier: ledger}}
    template:
      metadata: {labels: {tier: ledger}}
      spec:
        containers: [{name: server, image: "registry.example/ledger:2", resources: {requests: {cpu: "2"}}}]
    volumeClaimTemplates:
    - metadata: {name: books}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  status: {replicas: 1}
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata: {name: swift, uid: class-uid-1, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
  provisioner: hostpath.acme.example
  parameters: {password: confidential}
  volumeBindingMode: WaitForFirstConsumer
- apiVersion: v1
  kind: Secret
  metadata: {name: confidential, namespace: shop, uid: secret-uid-1}
  stringData: {password: confidential}
