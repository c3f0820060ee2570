"""Spreading on a network: SVFR, its calibration, and timed streams."""
