# One workspace. every-pod.yaml and every-service.yaml add what these have in common.
# A standby is ready, so that rollouts finish, but does not listen. The Service has no address of its own: its name
# gives those of all its pods, and callers take the one that answers.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  labels: {app: ledger, project: read}
spec:
  replicas: 2
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, ledger]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-ledger}}]
          resources: {requests: {cpu: 500m, memory: 2Gi}, limits: {memory: 2Gi}}
          readinessProbe: {httpGet: {scheme: HTTPS, port: metrics, path: /healthz}, timeoutSeconds: 5}
      volumes: [{name: keys, secret: {secretName: ledger, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec:
  clusterIP: None
  selector: {app: ledger}
  ports: [{port: 7411}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: builder
  labels: {app: builder, project: write}
spec:
  replicas: 2
  selector: {matchLabels: {app: builder}}
  template:
    metadata: {labels: {app: builder}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, builder]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-builds}}]
          resources: {requests: {cpu: 1, memory: 8Gi}, limits: {memory: 8Gi}}
          readinessProbe: {httpGet: {scheme: HTTPS, port: metrics, path: /healthz}, timeoutSeconds: 5}
      volumes: [{name: keys, secret: {secretName: builder, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: builder}
spec:
  clusterIP: None
  selector: {app: builder}
  ports: [{port: 7417}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: staging
  labels: {app: staging, project: read}
spec:
  replicas: 1
  selector: {matchLabels: {app: staging}}
  template:
    metadata: {labels: {app: staging}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, staging]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-builds}}]
          resources: {requests: {cpu: 1, memory: 8Gi}, limits: {memory: 8Gi}}
          readinessProbe: {tcpSocket: {port: 7412}}
      volumes: [{name: keys, secret: {secretName: staging, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: staging}
spec:
  selector: {app: staging}
  ports: [{port: 7412}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: extraction
  labels: {app: extraction}
spec:
  replicas: 1
  selector: {matchLabels: {app: extraction}}
  template:
    metadata: {labels: {app: extraction}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, extraction]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-builds}}]
          resources: {requests: {cpu: 1, memory: 4Gi}, limits: {memory: 4Gi}}
          readinessProbe: {tcpSocket: {port: 7413}}
      volumes: [{name: keys, secret: {secretName: extraction, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: extraction}
spec:
  selector: {app: extraction}
  ports: [{port: 7413}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: extraction-worker
  labels: {app: extraction-worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: extraction-worker}}
  template:
    metadata: {labels: {app: extraction-worker}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, extraction-worker]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-builds}}]
          resources: {requests: {cpu: 1, memory: 2Gi}, limits: {memory: 2Gi}}
          readinessProbe: {httpGet: {scheme: HTTPS, port: metrics, path: /healthz}, timeoutSeconds: 5}
      volumes: [{name: keys, secret: {secretName: extraction-worker, defaultMode: 0440}}]
---
# A server listens once it has opened a snapshot.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
  labels: {app: server}
spec:
  replicas: 2
  selector: {matchLabels: {app: server}}
  template:
    metadata: {labels: {app: server}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, server]
          envFrom: [{configMapRef: {name: cluster}}, {secretRef: {name: s3-reads}}]
          resources: {requests: {cpu: 1, memory: 10Gi}, limits: {memory: 10Gi}}
          readinessProbe: {tcpSocket: {port: 7410}}
      volumes: [{name: keys, secret: {secretName: server, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: graph}
spec:
  selector: {app: server}
  ports: [{port: 7410}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {app: gateway}
spec:
  replicas: 2
  selector: {matchLabels: {app: gateway}}
  template:
    metadata: {labels: {app: gateway}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, gateway]
          envFrom: [{configMapRef: {name: cluster}}]
          resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {memory: 1Gi}}
          readinessProbe: {tcpSocket: {port: 7415}}
      volumes: [{name: keys, secret: {secretName: gateway, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports: [{port: 7415}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  labels: {app: console}
spec:
  replicas: 1
  selector: {matchLabels: {app: console}}
  template:
    metadata: {labels: {app: console}}
    spec:
      containers:
        - name: knotary
          image: knotary
          args: [serve, console]
          envFrom: [{configMapRef: {name: cluster}}]
          resources: {requests: {cpu: 250m, memory: 1Gi}, limits: {memory: 1Gi}}
          readinessProbe: {tcpSocket: {port: 7416}}
      volumes: [{name: keys, secret: {secretName: console, defaultMode: 0440}}]
---
apiVersion: v1
kind: Service
metadata: {name: console}
spec:
  selector: {app: console}
  ports: [{port: 7416}]
---
# The model and its source files. Three services mount it, so its storage class must be one that nodes can share.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: project}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 20Gi}}
