"""Answers that change nothing: plan, why and simulate."""
