"""Pages that users work in."""
