"""From a table's headers and cells to columns, times, numbers and ids."""
