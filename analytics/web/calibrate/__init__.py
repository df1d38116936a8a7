"""Marking floor points, zones, tables and masks: in the app, served alone, or in one file."""
