#!/usr/bin/env bash
# Installs this checkout on every host of a Cloud TPU that exists already, and runs it there.
#
#     launch/tpu.sh TPU_NAME ZONE --config=configs/prune.py --workdir=gs://BUCKET/RUN [FLAG ...]
#
# It sends the tracked files as they are now, and uses gcloud's current project.
set -euo pipefail

if (($# < 3)); then
  echo "usage: $0 TPU_NAME ZONE --config=CONFIG --workdir=gs://BUCKET/RUN [FLAG ...]" >&2
  exit 2
fi
name=$1
everywhere=(--zone="$2" --worker=all)
shift 2

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
checkout=$(dirname "$0")/..
snapshot=$(git -C "$checkout" stash create)
git -C "$checkout" archive --output="$scratch/jaxverify.tar" "${snapshot:-HEAD}"
gcloud compute tpus tpu-vm scp "$scratch/jaxverify.tar" "$name:" "${everywhere[@]}"

# The TPU images' own Python is too old, so uv fetches one.
gcloud compute tpus tpu-vm ssh "$name" "${everywhere[@]}" --command='
  set -e
  mkdir -p jaxverify && tar -xf jaxverify.tar -C jaxverify && cd jaxverify
  python3 -m pip install --quiet --upgrade --target .uv uv
  .uv/bin/uv venv --quiet --allow-existing --python 3.15
  .uv/bin/uv pip install --quiet --editable ".[tpu]"'

gcloud compute tpus tpu-vm ssh "$name" "${everywhere[@]}" \
  --command="cd jaxverify && .venv/bin/python -m jaxverify.main --distributed $(printf '%q ' "$@")"
