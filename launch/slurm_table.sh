#!/usr/bin/env bash
# Runs a table as a job array, with one GPU for each task. The last task to finish writes the table.
#
#     sbatch [--array=0-20 ...] launch/slurm_table.sh --config=configs/prune.py [FLAG ...]
#
# The array must count up from 0. Its tasks share out the runs, so any length will do. Submit the
# same line again to finish what a time limit cut off. PYTHON names the interpreter.
#
#SBATCH --job-name=jaxverify-table
#SBATCH --array=0-20
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:TERM@180
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

exec "${PYTHON:-python3}" -m jaxverify.table --part="$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" "$@"
