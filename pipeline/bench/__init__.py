"""Speed, measured beside what a user would otherwise run."""
