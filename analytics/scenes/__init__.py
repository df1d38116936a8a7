"""Rendered scenes with exact truth, for the demo, tests and training (docs/rendering.md).

Lengths are metres. On the floor x runs to the camera's right and y away from it; z is up.
"""
