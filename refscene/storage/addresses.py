"""Tell this machine's own addresses from others. No proxy can reach them, so they are contacted directly."""

import ipaddress


def is_loopback(host: str | None) -> bool:
    """Return whether a host's name or address always means this machine."""
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return (host or "").lower() == "localhost"
