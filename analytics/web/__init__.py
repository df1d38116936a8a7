"""The app in the browser (docs/app.md), and the calibration page."""
