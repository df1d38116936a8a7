"""People in, orientations and groups out: features, the coupled solver and grouping."""
