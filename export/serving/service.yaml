# Run it through compose.yaml.
# TF Serving has no authentication, so its ports are published on loopback only.
services:
  sos:
    image: tensorflow/serving:2.21.0
    platform: linux/amd64 # The image has no other build, so an ARM machine has to emulate it.
    command: ["--model_config_file=/config/models.config"]
    # To merge requests, add "--enable_batching" and "--batching_parameters_file=/config/batching.config".
    # Requests to `pixels` must then all have one size.
    ports:
      - "127.0.0.1:8500:8500" # gRPC
      - "127.0.0.1:8501:8501" # REST
    volumes:
      - type: bind
        source: ${SOS_EXPORT:-exports/sos}
        target: /models/sos
        read_only: true
        bind:
          create_host_path: false # A mistyped folder is an error, not an empty server.
      - ./export/serving:/config:ro
