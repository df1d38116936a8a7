"""The page on which users mark floor points, zones and masks."""
