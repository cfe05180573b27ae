"""What a compile leaves: compiled modules, their cache, and stable IR."""
