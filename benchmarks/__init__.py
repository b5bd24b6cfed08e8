"""Measurements. Each module runs as `python -m benchmarks.NAME DATA` and prints Markdown tables."""
