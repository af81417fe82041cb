#!/bin/sh
# Usage: curl.sh PHOTO [http://localhost:8501/v1/models/sos]
set -eu
[ -r "$1" ] || { echo "Cannot read $1" >&2; exit 1; }
{ printf '{"instances": [{"b64": "'; base64 <"$1" | tr -d '\n'; printf '"}]}'; } |
  curl --silent --show-error --fail-with-body --max-time 60 --data-binary @- \
    "${2:-http://localhost:8501/v1/models/sos}:predict"
