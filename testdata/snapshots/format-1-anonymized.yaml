apiVersion: v1
kind: List
items:
- anonymized: true
  apiVersion: stowage/v1
  findings:
  - fix: ask for a ClusterRole with the verb list on poddisruptionbudgets.policy
    message: listing poddisruptionbudgets.policy is forbidden, so no budget protects
      a pod
    rule: unread-kind
    severity: warning
  format: 1
  kind: Snapshot
  listed: true
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      jrv7.zzmpg/q6d5t: "9"
      kubernetes.io/hostname: jrv72
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: hf6l7
    name: jrv72
    uid: rj3r-rj3-1
  status:
    allocatable:
      cpu: "4"
      memory: 16Gi
      pods: "20"
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      jrv7.zzmpg/q6d5t: "12"
      kubernetes.io/hostname: xmz2l
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: pvqj0
    name: xmz2l
    uid: rj3r-rj3-2
  status:
    allocatable:
      cpu: "4"
      jrv7.zzmpg/g3h0c: "1"
      memory: 16Gi
      pods: "20"
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      jrv7.zzmpg/q6d5t: "30"
      kubernetes.io/hostname: w98fr
      kubernetes.io/os: linux
      topology.kubernetes.io/zone: pvqj0
    name: w98fr
    uid: rj3r-rj3-3
  status:
    allocatable:
      cpu: "4"
      memory: 16Gi
      pods: "20"
    images:
    - names:
      - nj2w4.zzmpg/frtcj:latest
      sizeBytes: 900000000
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      pod-template-hash: vzltw
      q6d5: frtcj
    name: frtcj-vzltw-m6c98
    namespace: zzmp
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: ReplicaSet
      name: frtcj-vzltw
      uid: zzm-rj3-1
    uid: jrv-rj3-1
  spec:
    containers:
    - image: nj2w4.zzmpg/frtcj
      name: df5qn
      resources:
        requests:
          cpu: "1"
    nodeName: jrv72
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    labels:
      q6d5: tmx61
    name: tmx61-10
    namespace: zzmp
    ownerReferences:
    - apiVersion: apps/v1
      controller: true
      kind: StatefulSet
      name: tmx61
      uid: zzm-rj3-2
    uid: jrv-rj3-2
  spec:
    containers:
    - image: nj2w4.zzmpg/tmx61:2
      name: df5qn
      resources:
        requests:
          cpu: "2"
    nodeName: xmz2l
    volumes:
    - name: lvpnf
      persistentVolumeClaim:
        claimName: lvpnf-tmx61-10
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    name: c3g4s
    namespace: hf6l
    uid: jrv-rj3-3
  spec:
    containers:
    - image: nj2w4.zzmpg/c3g4s:1
      name: df5qn
      resources:
        limits:
          jrv7.zzmpg/g3h0c: "2"
        requests:
          jrv7.zzmpg/g3h0c: "2"
  status:
    conditions:
    - message: '0/3 nodes are available: 3 Insufficient jrv7.zzmpg/g3h0c.'
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: s97k6
    namespace: zzmp
    uid: kj11k-rj3-1
  spec:
    hard:
      brshz.storageclass.storage.k8s.io/persistentvolumeclaims: "4"
  status:
    used:
      brshz.storageclass.storage.k8s.io/persistentvolumeclaims: "2"
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: rj3rp-0
    uid: j6bfq-rj3-1
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: lvpnf-tmx61-10
      namespace: zzmp
    csi:
      driver: local.zd4v3.jrv7.zzmpg
      volumeHandle: rzkzb-1
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: topology.kubernetes.io/zone
            operator: In
            values:
            - pvqj0
    storageClassName: brshz
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolume
  metadata:
    name: rj3rp-1
    uid: j6bfq-rj3-2
  spec:
    accessModes:
    - ReadWriteOnce
    capacity:
      storage: 1Gi
    claimRef:
      name: lvpnf-tmx61-11
      namespace: zzmp
    csi:
      driver: local.zd4v3.jrv7.zzmpg
      volumeHandle: rzkzb-2
    nodeAffinity:
      required:
        nodeSelectorTerms:
        - matchExpressions:
          - key: kubernetes.io/hostname
            operator: In
            values:
            - xmz2l
    storageClassName: brshz
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: lvpnf-tmx61-10
    namespace: zzmp
    uid: qmwbh-rj3-1
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: brshz
    volumeName: rj3rp-0
  status:
    phase: Bound
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      pv.kubernetes.io/bind-completed: "yes"
    name: lvpnf-tmx61-11
    namespace: zzmp
    uid: qmwbh-rj3-2
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: brshz
    volumeName: rj3rp-1
  status:
    phase: Bound
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: frtcj
    namespace: zzmp
    uid: hvnsv-rj3-1
  spec:
    replicas: 1
    selector:
      matchLabels:
        q6d5: frtcj
    template:
      metadata:
        labels:
          q6d5: frtcj
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: jrv7.zzmpg/q6d5t
                  operator: Gt
                  values:
                  - "11"
        containers:
        - image: nj2w4.zzmpg/frtcj
          name: df5qn
          resources:
            requests:
              cpu: "1"
  status:
    replicas: 1
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: tmx61
    namespace: zzmp
    uid: zzm-rj3-2
  spec:
    ordinals:
      start: 10
    podManagementPolicy: Parallel
    replicas: 1
    selector:
      matchLabels:
        q6d5: tmx61
    template:
      metadata:
        labels:
          q6d5: tmx61
      spec:
        containers:
        - image: nj2w4.zzmpg/tmx61:2
          name: df5qn
          resources:
            requests:
              cpu: "2"
    volumeClaimTemplates:
    - metadata:
        name: lvpnf
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
  status:
    replicas: 1
- apiVersion: storage.k8s.io/v1
  kind: StorageClass
  metadata:
    annotations:
      storageclass.kubernetes.io/is-default-class: "true"
    name: brshz
    uid: x2f87-rj3-1
  provisioner: local.zd4v3.jrv7.zzmpg
  volumeBindingMode: WaitForFirstConsumer
