# A release of the operator in test/operators/go. TAG stands for the tag of its image.
apiVersion: v1
kind: Namespace
metadata: { name: lights }
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: beacons.lights.example }
spec:
  group: lights.example
  scope: Namespaced
  names: { kind: Beacon, plural: beacons }
  versions:
    - name: v1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: manager, namespace: lights }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: manager }
rules:
  - apiGroups: ["", apps, coordination.k8s.io, lights.example]
    resources: [events, daemonsets, leases, beacons, beacons/status]
    verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: manager }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager }
subjects: [{ kind: ServiceAccount, name: manager, namespace: lights }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: manager, namespace: lights }
spec:
  selector: { matchLabels: { app: manager } }
  template:
    metadata: { labels: { app: manager } }
    spec:
      serviceAccountName: manager
      containers:
        - name: manager
          image: images.example/lights:TAG
          env: [{ name: AGENT_IMAGE, value: "images.example/lights:TAG" }]
          readinessProbe: { httpGet: { path: /readyz, port: 8081 } }
