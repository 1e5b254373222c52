"""cameras.yaml: one validated model for each section."""

DEFAULT_REDIS = "redis://127.0.0.1:6379/0"
DEFAULT_PREFIX = "crowdwatch"
