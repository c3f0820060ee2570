"""One module for each layout of file that users hold."""
