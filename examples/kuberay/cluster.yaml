# A Freshet server beside the head of a Ray cluster that grows from no workers to fifty.
# docs/scaling.md says what must exist first.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: freshet
spec:
  rayVersion: "2.54.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 300
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # No units here.
      disable-usage-stats: "true"
    template:
      metadata:
        labels:
          app: freshet
      spec:
        shareProcessNamespace: true
        containers:
          - name: ray-head # KubeRay takes the first container for Ray's.
            image: freshet-ray
            imagePullPolicy: IfNotPresent
            resources:
              limits: { cpu: "2", memory: 8Gi }
            volumeMounts:
              - { name: ray-session, mountPath: /tmp/ray }
          - name: freshet
            image: freshet-ray
            imagePullPolicy: IfNotPresent
            command: [freshet, serve]
            args:
              - --host=0.0.0.0
              - --data-dir=/scratch
              - --metadata-uri=postgresql://freshet@postgres/freshet
              - --warehouse=s3://acme-lake/freshet
              - --memory-limit=6GB # The rest is for the driver.
              - --ray-address=auto
              - --ray-unit-memory=3GB
            envFrom:
              - secretRef:
                  name: freshet
            ports:
              - { name: mysql, containerPort: 9030 }
              - { name: http, containerPort: 8030 }
            resources:
              limits: { cpu: "4", memory: 8Gi }
            volumeMounts:
              - { name: ray-session, mountPath: /tmp/ray } # The driver's way to its node.
              - { name: scratch, mountPath: /scratch }
        volumes:
          - { name: ray-session, emptyDir: {} }
          - { name: scratch, emptyDir: {} }
  workerGroupSpecs:
    - groupName: units
      replicas: 0
      minReplicas: 0
      maxReplicas: 50
      rayStartParams:
        object-store-memory: "268435456" # Rows never go there.
      template:
        spec:
          containers:
            - name: ray-worker
              image: freshet-ray
              imagePullPolicy: IfNotPresent
              env:
                - { name: TMPDIR, value: /spill }
              resources:
                # Eight units of 3 GB, and room for Ray.
                limits: { cpu: "8", memory: 28Gi }
              volumeMounts:
                - { name: spill, mountPath: /spill }
          volumes:
            - { name: spill, emptyDir: {} }
---
apiVersion: v1
kind: Service
metadata:
  name: freshet
spec:
  selector:
    app: freshet
  ports:
    - { name: mysql, port: 9030 }
    - { name: http, port: 8030 }
