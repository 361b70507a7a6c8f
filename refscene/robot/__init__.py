"""URDF import, kinematics and planning."""
