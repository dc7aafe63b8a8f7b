"""Benchmarks.  `make bench` runs __main__.py, and docs/performance.md gives the method."""
