"""Training the IPN Hand paper's networks."""
