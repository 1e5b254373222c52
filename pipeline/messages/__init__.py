"""The messages that crowdwatch publishes, each defined once. docs/redis.md describes them."""
