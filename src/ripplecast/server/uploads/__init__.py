"""Open files from the page: take the upload, read it under the user's corrections, and switch to it."""
