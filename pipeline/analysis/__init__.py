"""Turns heads into densities, flow and faults. There is no I/O here, and time is passed in."""
