"""Training the network that lifts landmarks to 3D."""
