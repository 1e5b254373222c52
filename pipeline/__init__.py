"""The surveillance system and the `crowdwatch` command."""
