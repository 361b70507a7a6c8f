"""A run's scene in the browser, with live physics. It only reads the run."""
