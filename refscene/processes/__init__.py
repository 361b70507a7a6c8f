"""The one way to run work in another process, so that a hang or a native crash ends only that work.

The parent holds a `Worker` (worker.py) and the child calls `serve` (serving.py). They exchange length-prefixed
messages over the child's standard input and output. Scoring, sweeps, parallel episodes, policies and Isaac Sim all
use this.
"""
