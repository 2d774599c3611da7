#!/usr/bin/env bash
# Runs one task for each GPU, and goes back into the queue when it is preempted or out of time.
#
#     sbatch [--nodes=2 ...] launch/slurm.sh --config=configs/prune.py [FLAG ...]
#
# Options given to sbatch override those below. Keep tasks and GPUs per node equal, and do not use
# --gpus-per-task: JAX picks a task's GPU from all of the node's. PYTHON names the interpreter.
#
#SBATCH --job-name=jaxverify
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

trap : TERM # Outlive the tasks, which are saving.
status=0
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" "${PYTHON:-python3}" -m jaxverify.main "$@" || status=$?

# The tasks also get SIGTERM from scancel, but then the job is no longer running.
if ((status == 143)) && [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%T) == RUNNING ]]; then
  scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
