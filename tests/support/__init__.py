"""Helpers that the tests of every layer share."""
