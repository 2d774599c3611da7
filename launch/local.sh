#!/usr/bin/env bash
# Runs N processes on this machine, one for each GPU if it has any.
#
#     launch/local.sh N --config=configs/prune.py [FLAG ...]
#
# PYTHON names the interpreter. On a CPU, JAX_NUM_CPU_DEVICES gives each process several devices.
set -euo pipefail

if [[ ! ${1:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 N --config=CONFIG [FLAG ...]" >&2
  exit 2
fi
count=$1
shift
python=${PYTHON:-python3}

port=$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
export JAX_COORDINATOR_ADDRESS=127.0.0.1:$port JAX_COORDINATOR_BIND_ADDRESS=127.0.0.1:$port
export JAX_NUM_PROCESSES=$count

pids=()
trap 'kill -TERM "${pids[@]}" 2>/dev/null || true' INT TERM
for ((id = 0; id < count; id++)); do
  JAX_PROCESS_ID=$id JAX_LOCAL_DEVICE_IDS=$id "$python" -m jaxverify.main "$@" &
  pids+=($!)
done

failure=0
for pid in "${pids[@]}"; do
  # A signal ends `wait` early, while the process is still saving.
  while kill -0 "$pid" 2>/dev/null; do wait "$pid" || true; done
  status=0
  wait "$pid" || status=$?
  failure=$((failure ? failure : status))
done
exit "$failure"
