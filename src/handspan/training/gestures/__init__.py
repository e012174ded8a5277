"""Training of the gesture network."""
