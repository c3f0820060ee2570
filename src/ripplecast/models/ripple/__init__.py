"""Ripple, the forecaster that starts from a built-in prior and learns from the log itself."""
