"""Threads and child processes, for the other packages to build on."""
