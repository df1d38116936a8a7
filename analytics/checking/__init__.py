"""Holds results against a person's own judgement (docs/checking.md)."""
