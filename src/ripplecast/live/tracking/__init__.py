"""The growing posts in memory, kept up with a store and assembled on demand."""
