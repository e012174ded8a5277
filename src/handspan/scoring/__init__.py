"""The benchmarks' protocols, as pure functions."""
