"""All that touches frames: one process's cameras, from decoding to a report for each frame."""
