"""The ranking page: its rows, time control, search and downloads."""
