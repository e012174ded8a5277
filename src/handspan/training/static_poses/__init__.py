"""Training the static pose classifier."""
