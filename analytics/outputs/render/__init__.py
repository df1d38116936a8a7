"""The annotated video: a run's rows drawn over its recording, beside a floor plan."""
