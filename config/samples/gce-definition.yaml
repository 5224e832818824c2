# Makes a regional managed instance group, and a load balancer in front of it.
apiVersion: machinepool.dev/v1alpha1
kind: MachinePool
metadata:
  name: gce-ingress
spec:
  gce:
    project: my-project
    location: us-central1
    instanceGroup: ingress
    definition:
      instanceTemplate: workers-v1
      zones: [us-central1-a, us-central1-b]
    loadBalancers:
      - targetPool: ingress
        portRange: "443"
        sessionAffinity: CLIENT_IP
  replicas: 2
  tags:
    team: web
