"""The paper's experiments, measured afresh, and checks of how far their figures hold."""
