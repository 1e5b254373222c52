# docs/cluster.md says how to set this up.
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: crowdwatch}
spec:
  headGroupSpec:
    rayStartParams: {num-cpus: "0"}
    template:
      spec:
        containers:
          - name: head
            image: crowdwatch:cluster
            env: &ray_environment
              - {name: RAY_AUTH_MODE, value: token}
              - name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: crowdwatch, key: RAY_AUTH_TOKEN}}
              - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
              - {name: RAY_worker_niceness, value: "0"}
            resources: {limits: {cpu: "1", memory: 4Gi}}
  workerGroupSpecs:
    - groupName: counting
      replicas: 3
      minReplicas: 1
      maxReplicas: 100
      rayStartParams: {}
      template:
        spec:
          containers:
            - name: worker
              image: crowdwatch:cluster
              env: *ray_environment
              # For a GPU, add nvidia.com/gpu: "1".
              resources: {limits: {cpu: "8", memory: 8Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: crowdwatch}
spec:
  replicas: 1
  # Two coordinators at once would publish everything twice.
  strategy: {type: Recreate}
  selector: {matchLabels: {app: crowdwatch}}
  template:
    metadata: {labels: {app: crowdwatch}}
    spec:
      securityContext: {fsGroup: 1000}
      containers:
        - name: coordinator
          image: crowdwatch:cluster
          command: [sh, -c]
          args:
            - >-
              ray start --address crowdwatch-head-svc:6379 --num-cpus 0
              && exec crowdwatch run /settings/cameras.yaml --cluster crowdwatch-head-svc:6379
          envFrom: [{secretRef: {name: crowdwatch}}]
          ports: [{name: dashboard, containerPort: 8080}]
          startupProbe: {httpGet: {path: /healthz, port: dashboard}, failureThreshold: 30}
          livenessProbe: {httpGet: {path: /healthz, port: dashboard}, timeoutSeconds: 5}
          resources: {requests: {cpu: "2", memory: 2Gi}}
          volumeMounts:
            - {name: settings, mountPath: /settings}
            - {name: state, mountPath: /state}
      volumes:
        - {name: settings, configMap: {name: crowdwatch}}
        - {name: state, persistentVolumeClaim: {claimName: crowdwatch}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: crowdwatch}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: crowdwatch}
spec:
  selector: {app: crowdwatch}
  ports: [{port: 8080, targetPort: dashboard}]
