"""From a table's headers and cells to typed rows."""
