# Serves exports/sos, or the folder in SOS_EXPORT:
#   docker compose -f export/serving/compose.yaml up
# The service is in a file of its own so that relative paths start at the repository's root.
include:
  - path: service.yaml
    project_directory: ../..
