"""Learn from newly labelled rows, and check that nothing got worse."""
