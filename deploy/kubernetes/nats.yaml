# The JetStream cluster, which workspaces share. Its certificate names this Service and the namespace `knotary`.
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports: [{name: clients, port: 7414}, {name: routes, port: 7419}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
  labels: {app: nats}
spec:
  serviceName: nats
  replicas: 3
  podManagementPolicy: Parallel
  # A rollout waits this long for a node to catch up before it stops the next.
  minReadySeconds: 60
  selector: {matchLabels: {app: nats}}
  template:
    metadata: {labels: {app: nats}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, nats]
          envFrom: [{configMapRef: {name: cluster}}]
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: KNOTARY_NATS_ADDRESS, value: "$(POD).nats.knotary:7414"}
            - {name: KNOTARY_ROUTE_ADDRESS, value: "$(POD).nats.knotary:7419"}
          resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}
          startupProbe: {tcpSocket: {port: 7414}, failureThreshold: 180}
          readinessProbe: {tcpSocket: {port: 7414}}
          livenessProbe: {tcpSocket: {port: 7414}, failureThreshold: 6}
      volumes: [{name: keys, secret: {secretName: nats, defaultMode: 0440}}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: nats}}
