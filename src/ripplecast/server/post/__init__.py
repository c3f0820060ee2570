"""What the page of one post draws, summarised so that an answer stays small however large the post is."""
