"""Runs the command line as `python -m toolsift`."""

from toolsift.cli import main

main()
