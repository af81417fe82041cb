#!/bin/sh
# Usage: curl.sh PHOTO [http://localhost:8501/v1/models/sos] [SIGNATURE]
set -eu
[ -r "$1" ] || { echo "Cannot read $1" >&2; exit 1; }
{
  printf '{"signature_name": "%s", "instances": [{"b64": "' "${3:-serving_default}"
  base64 <"$1" | tr -d '\n'
  printf '"}]}'
} | curl --silent --show-error --fail-with-body --max-time 60 --data-binary @- \
  "${2:-http://localhost:8501/v1/models/sos}:predict"
