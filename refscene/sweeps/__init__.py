"""Sweeps of many runs: their record, the executor that makes them locally or on Slurm, and their summary."""
