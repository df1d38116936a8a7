"""Pictures in, people on the floor out: detectors, tracking and the camera model."""
