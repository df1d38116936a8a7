"""A run on disk: Parquet tables, written through a journal."""
