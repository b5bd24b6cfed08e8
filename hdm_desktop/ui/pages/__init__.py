"""The pages beside reading."""
