"""Streams in, tables out: sources, the pipeline, the store, queries and the command line."""
