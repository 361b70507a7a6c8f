#!/usr/bin/env bash
#SBATCH --job-name=refscene-view
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=02:00:00
#SBATCH --output=refscene-view-%j.log
#
# The viewer on a Slurm node. With refscene's environment active:
#
#   sbatch launchers/view.sbatch RUN [the options of refscene view]
#
# The job's log has the command that brings the viewer to your own machine.
set -euo pipefail

refscene view --port $((20000 + SLURM_JOB_ID % 10000)) "$@" | while IFS= read -r line; do
  if [[ $line =~ http://127\.0\.0\.1:([0-9]+) ]]; then
    port=${BASH_REMATCH[1]}
    user=$(id -un)
    echo "On your own machine, run:"
    echo "  ssh -N -J $user@$SLURM_SUBMIT_HOST -L $port:127.0.0.1:$port $user@$SLURMD_NODENAME"
    echo "Then open http://127.0.0.1:$port. To end it: scancel $SLURM_JOB_ID"
  else
    echo "$line"
  fi
done
