"""Lets `python -m karmada_py` stand in for the `karmada-py` executable."""

from karmada_py.cli.app import main

main()
