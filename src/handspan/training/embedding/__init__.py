"""Training of the embedding in which gestures are taught."""
