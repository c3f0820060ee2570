"""Files and tables in, `Cascades` out; result tables back to files."""
