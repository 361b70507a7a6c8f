"""Estimates and rebuilt scenes against the truth, and a baseline that solves the task."""
