"""Third-party background furniture: fetch an asset's package, check it, and strip its physics."""
