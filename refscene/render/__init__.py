"""Renderers behind one protocol, and the gates on their views."""
