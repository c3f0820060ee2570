"""The shape of cascades: tree measures, the size distribution and random recursive trees."""
