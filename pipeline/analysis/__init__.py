"""From heads to densities, flow, faults and alerts. No I/O, and time is passed in."""
