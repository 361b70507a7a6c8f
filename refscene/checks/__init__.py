"""Check records, and the probes and checks that families share."""
