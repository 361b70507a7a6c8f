"""Score estimates and rebuilt scenes against the truth. The least-squares baseline is here too."""
