"""Training the depth networks."""
