# A patch for all but NATS. The port of the metrics answers from the start, on a standby too.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: knotary
          ports: [{name: metrics, containerPort: 7418}]
          livenessProbe:
            httpGet: {scheme: HTTPS, port: metrics, path: /healthz}
            initialDelaySeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          volumeMounts: [{name: grants, mountPath: /secrets/grants, readOnly: true}]
      volumes:
        - {name: grants, secret: {secretName: grants, defaultMode: 0440}}
        - {name: data, emptyDir: {sizeLimit: 50Gi}}
