"""Data sets, training, experiments and stress tests. Scanning never imports this package."""
