# serve deploy serving/config.yaml
# Clearway must be installed on every node. docs/serving.md explains each argument.
proxy_location: Disabled

applications:
  - name: gateway
    import_path: clearway_serving.gateway:application
    route_prefix: null
    args:
      # Any other host needs CLEARWAY_TOKEN in the environment that the head node was started from.
      host: 127.0.0.1
      port: 8000
      models: [deblur, upscale]

  # One application for each model. To replace one, change its `model` and deploy again.
  # On GPUs, add `gpus: 0.25`, and leave room for one more replica than all the models can reach.
  - name: deblur
    import_path: clearway_serving.replica:application
    route_prefix: null
    args: {model: deblur, threads: 2, cpus: 0.5, min_replicas: 1, max_replicas: 8}

  - name: upscale
    import_path: clearway_serving.replica:application
    route_prefix: null
    args: {model: upscale, threads: 2, cpus: 0.5, min_replicas: 1, max_replicas: 8}
