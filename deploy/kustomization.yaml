# kubectl apply -k deploy. docs/cluster.md says which Secrets to make first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: knotary
images:
  - {name: knotary, newName: registry.example.org/knotary, newTag: 0.2.0}
configMapGenerator:
  - {name: cluster, envs: [cluster.env]}
resources: [kubernetes/nats.yaml, kubernetes/workspace.yaml]
patches:
  - {path: kubernetes/every-pod.yaml, target: {kind: Deployment|StatefulSet}}
  - {path: kubernetes/every-service.yaml, target: {kind: Deployment}}
  - target: {labelSelector: project}
    patch: |-
      - {op: add, path: /spec/template/spec/volumes/-, value: {name: project, persistentVolumeClaim: {claimName: project}}}
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/0, value: {name: project, mountPath: /project}}
  - target: {labelSelector: project=read}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/volumeMounts/0/readOnly, value: true}
