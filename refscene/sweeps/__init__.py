"""Many runs: their record, the executor that makes them here or on Slurm, and their summary."""
