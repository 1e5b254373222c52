"""The `Sink` interface, and the sinks that send messages to other programs."""
