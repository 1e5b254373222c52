"""The worker and the coordinator, which join the stages into a running site."""
