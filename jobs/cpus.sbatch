#!/usr/bin/env bash
# CPU nodes:   sbatch jobs/cpus.sbatch CONFIG [OPTION...]
# A few ranks a node, with threads, share one Gram matrix where a rank a core would each hold one.
#SBATCH --job-name=tppinn
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@120
set -euo pipefail

# mpirun takes this shell's place, so it gets Slurm's warning signal and passes it to the ranks.
# A CPU of Slurm's is a hardware thread, and PE counts whole cores unless told otherwise.
exec mpirun -n "$SLURM_NTASKS" --use-hwthread-cpus --map-by "slot:PE=$SLURM_CPUS_PER_TASK" \
  tppinn-mpi "$@" --device cpu
