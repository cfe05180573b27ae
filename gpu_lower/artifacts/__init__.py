"""What a compile leaves: compiled modules, and their cache."""
