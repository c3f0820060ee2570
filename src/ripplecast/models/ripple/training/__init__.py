"""Fit ripple to a log: examples, gradient descent and calibration."""
