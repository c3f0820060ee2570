"""From typed rows to sorted, sound `Cascades`."""
