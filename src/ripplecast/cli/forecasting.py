"""The commands `forecast` and `rank`."""
