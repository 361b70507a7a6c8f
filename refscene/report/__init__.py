"""The HTML pages and text tables that present runs, sweeps, scores and analyses."""
