"""The vocabulary that every layer shares: kinds, names, quantities, selectors and schemas."""
