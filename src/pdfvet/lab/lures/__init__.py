"""Fit the lure model, and teach it from a user's labels."""
