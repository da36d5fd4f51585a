"""What the rest of the core shares, and no plugin may import."""
