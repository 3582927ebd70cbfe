"""The hardened system: its data, its training, and the study behind its card."""
