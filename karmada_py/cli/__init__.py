"""The command line. Commands parse flags and print; the layers below do the work."""
