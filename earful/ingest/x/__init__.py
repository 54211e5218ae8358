"""X: the filtered stream, recent search, and the re-check that its terms demand."""
