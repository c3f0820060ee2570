"""Look into posts: by timeframe, by sharer, and for what is unusual."""
