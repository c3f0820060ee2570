"""The Susceptible-View-Forward-Removed model: its simulation and its fit."""
