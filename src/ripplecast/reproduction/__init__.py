"""The figures and numbers of the SVFR paper."""
