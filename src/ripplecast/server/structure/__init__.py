"""The structure page: sizes, shapes, the two models, and groups side by side."""
