"""One floor from several cameras (docs/several-cameras.md)."""
