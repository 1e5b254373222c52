"""`python -m pipeline` is the `crowdwatch` command."""

from pipeline.cli import main

main()
