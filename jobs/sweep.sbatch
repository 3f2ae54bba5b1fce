#!/usr/bin/env bash
# A sweep over one constant, or over each pair of values of two. As a job array, with a task for each:
#   sbatch --array=0-2 jobs/sweep.sbatch CONFIG NAME VALUE VALUE VALUE
#   sbatch --array=0-5 jobs/sweep.sbatch CONFIG NAME VALUE VALUE VALUE --by NAME VALUE VALUE
# On one machine, with a run on each core until all are done:
#   bash jobs/sweep.sbatch CONFIG NAME VALUE... --by NAME VALUE...
# The same command again resumes. Then:
#   python3 jobs/table.py runs/STEM-*
#   tppinn-plot runs/STEM-* --figures diagram
#SBATCH --job-name=tppinn-sweep
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@60
set -euo pipefail

refuse() { echo "sweep: $1" >&2 && exit 2; }

(($# >= 3)) || refuse "usage: sweep.sbatch CONFIG NAME VALUE... [--by NAME VALUE...]"
config=$1 name=$2 values=()
shift 2
while (($# > 0)) && [[ $1 != --by ]]; do values+=("$1") && shift; done
((${#values[@]} > 0 && ($# == 0 || $# >= 3))) || refuse "each name needs its values"

# The options of each run, one run's after another's.
words=() width=$(($# == 0 ? 2 : 4))
for value in "${values[@]}"; do
  (($# > 0)) || words+=(--set "constants.$name=$value")
  for other in "${@:3}"; do words+=(--set "constants.$name=$value" --set "constants.$2=$other"); done
done
runs=$((${#words[@]} / width))

if [[ -v SLURM_ARRAY_TASK_ID ]]; then
  ((SLURM_ARRAY_TASK_ID < runs)) || refuse "there are $runs runs, for --array=0-$((runs - 1))"
  exec mpirun -n "$SLURM_NTASKS" --bind-to none tppinn-mpi "$config" "${words[@]:SLURM_ARRAY_TASK_ID*width:width}"
fi

# A misspelt name is then reported once, and not by every run.
tppinn-mpi check "$config" "${words[@]:0:width}" >/dev/null
echo "sweep: $runs runs, $(nproc) at a time"
printf '%s\0' "${words[@]}" |
  xargs -0 -n "$width" -P "$(nproc)" tppinn-mpi "$config" --threads 1 >/dev/null ||
  { echo "sweep: not every run is done; jobs/table.py tells which" >&2 && exit 1; }
