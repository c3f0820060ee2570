"""The distribution of cascade sizes."""
