#!/usr/bin/env bash
# A strong and a weak scaling study, on 1, 2, 4, ... ranks up to all of the job's. From the source
# folder:   sbatch jobs/scaling.sbatch CONFIG [OPTION OF perf/scaling.py...]
# For CPU nodes, change the resources below and pass --threads with the cores of a task.
#SBATCH --job-name=tppinn-scaling
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -euo pipefail

# `--bind-to none`, for Open MPI 5 and 4. They would give each rank one core, whatever its threads,
# and refuse more ranks than cores where Slurm has counted hardware threads.
export PRTE_MCA_hwloc_default_binding_policy=none OMPI_MCA_hwloc_base_binding_policy=none

device=(--device cpu)
[[ -z ${SLURM_GPUS_ON_NODE:-} ]] || device=(--device cuda)

counts=()
for ((count = 1; count < SLURM_NTASKS; count *= 2)); do counts+=("$count"); done
counts+=("$SLURM_NTASKS")

for kind in strong weak; do
  python3 perf/scaling.py "$kind" "${device[@]}" "$@" --output "runs/scaling-$SLURM_JOB_ID" --ranks "${counts[@]}"
done
