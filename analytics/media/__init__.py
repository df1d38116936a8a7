"""Decoding, seeking and encoding video, and reading pictures."""
