"""Attacks on detectors, to measure how well they hold."""
