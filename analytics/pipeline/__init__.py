"""The stages, wired for one camera and for one floor."""
