#!/usr/bin/env bash
# A run that is longer than the queue allows:   sbatch jobs/requeue.sbatch CONFIG FOLDER [OPTION...]
# It stops with a checkpoint before each time limit and requeues itself, as long as it gets further.
#SBATCH --job-name=tppinn
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
set -uo pipefail

config=${1:?usage: sbatch requeue.sbatch CONFIG FOLDER [OPTION...]}
folder=${2:?usage: sbatch requeue.sbatch CONFIG FOLDER [OPTION...]}
shift 2
options=()
for option in "$@"; do
  # Only the first job starts afresh.
  [[ $option == --fresh && ${SLURM_RESTART_COUNT:-0} -gt 0 ]] || options+=("$option")
done

# Where a restart would go on: in training, and in the reference solve before it.
position() {
  grep -E '^  "(stage|step)":' "$folder/summary.json" || printf '  "stage": 1,\n  "step": 0,\n'
  cksum "$folder/reference.h5"
} 2>/dev/null

before=$(position)
# Slurm signals this shell alone, and a shell runs a trap only while it is waiting.
mpirun -n "$SLURM_NTASKS" --bind-to none tppinn-mpi "$config" --output "$folder" "${options[@]}" &
launcher=$!
trap 'signalled=1; kill -USR1 "$launcher" 2>/dev/null' USR1
signalled=1
while ((signalled)); do
  signalled=0
  wait "$launcher"
  status=$?
done

((status == 75)) || exit "$status"
if [[ $(position) == "$before" ]]; then
  echo "requeue.sbatch: this job got no further than the last, so it is not requeued" >&2
  exit 1
fi
scontrol requeue "$SLURM_JOB_ID"
