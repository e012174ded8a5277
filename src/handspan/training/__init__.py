"""Everything that makes weights; needs the `train` extra."""
