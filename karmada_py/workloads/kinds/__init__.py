"""The interpreters that ship with us."""
