"""The ways in which events reach a store."""
