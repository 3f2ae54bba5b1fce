#!/usr/bin/env bash
# A job array over a constant, with a task for each value:
#   sbatch --array=0-2 jobs/sweep.sbatch CONFIG NAME VALUE VALUE VALUE
#   python3 jobs/table.py runs/STEM-NAME=*
#SBATCH --job-name=tppinn-sweep
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
set -euo pipefail

config=${1:?usage: sbatch --array=0-N sweep.sbatch CONFIG NAME VALUE...}
name=${2:?the name of the constant is missing}
values=("${@:3}")
value=${values[${SLURM_ARRAY_TASK_ID:?submit this with --array}]:?the array has more tasks than there are values}

exec mpirun -n "$SLURM_NTASKS" --bind-to none tppinn-mpi "$config" --set "constants.$name=$value"
