"""Decides whether a camera's picture can be believed.

`CameraHealth` raises and clears the alerts about faults. It asks `FreezeDetector` whether the
picture is live, and `TamperDetector` whether it is still the known view. That has two witnesses:
`Scenery` knows the floor and the surroundings, and `Occupancy` knows where the people were.
"""
