"""The per-member unit: applies Works, and reports status, health and capacity. Push and Pull run the same code."""
