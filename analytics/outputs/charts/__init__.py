"""What the report and the plots both draw, as plain data."""
