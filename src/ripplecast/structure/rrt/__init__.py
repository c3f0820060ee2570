"""Random recursive trees: their simulation, and the fit of θ."""
