#!/usr/bin/env bash
# 16 GPUs on 4 nodes, a rank for each:   sbatch jobs/gpus.sbatch CONFIG [OPTION...]
#SBATCH --job-name=tppinn
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=4
# Not --gpus-per-task: that hides the node's other GPUs from a rank, and NCCL needs to see them.
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --time=12:00:00
#SBATCH --signal=B:USR1@120
set -euo pipefail

# mpirun takes this shell's place, so it gets Slurm's warning signal and passes it to the ranks.
exec mpirun -n "$SLURM_NTASKS" --bind-to none tppinn-mpi "$@" --device cuda
