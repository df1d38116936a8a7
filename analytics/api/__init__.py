"""What `import fformation` hands on: `run`, `open` and `stream` (docs/python.md)."""
