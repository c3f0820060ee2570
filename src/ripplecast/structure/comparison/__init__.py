"""Groups of cascades side by side, raw and at equal sizes."""
