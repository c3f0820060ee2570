"""`python -m ripplecast` is the `ripplecast` command."""

from ripplecast.cli import main

main()
