"""Readers of the benchmarks' native layouts."""
