"""The main loop, which joins capture, inference, analysis and the sinks."""
