"""The files in the state folder: the alert log and the history."""
