"""What every layer uses: compilation, threads, random streams, validation, durations, errors and notes."""
