"""Types shared by every other package; NumPy only."""
