"""A site's cameras on the machines of a Ray cluster. Only `--cluster` imports this."""
