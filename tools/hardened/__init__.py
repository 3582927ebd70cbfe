"""The shipped hardened model: its shipped training rows, and the studies in its card."""
