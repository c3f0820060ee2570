"""Backtests: forecasts made out of sample, and their scores."""
