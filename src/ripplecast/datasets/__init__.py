"""Simulated logs, for the demo, the examples and the benchmarks."""
