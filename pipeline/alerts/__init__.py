"""Alert rules and the life of an alert. There is no I/O here, and time is passed in."""
