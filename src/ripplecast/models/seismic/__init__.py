"""SEISMIC and WeSeer, with their memory kernel."""
