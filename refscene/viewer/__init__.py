"""The viewer, which shows a run's scene in the browser with live physics. It never writes to the run."""
