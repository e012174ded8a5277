"""Synthetic hands: poses, and pictures of them."""
