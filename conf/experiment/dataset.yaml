# @package _global_
# For large sets: only the views that an agent gets. Every check and gate still runs.
demo_views: false
