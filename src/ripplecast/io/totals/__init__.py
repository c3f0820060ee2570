"""Counters that were read again and again, in the shapes in which people hold them."""
