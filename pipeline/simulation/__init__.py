"""A drawn crowd with known ground truth: for the demo, for tests, and to train on."""
