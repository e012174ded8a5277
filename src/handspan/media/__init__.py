"""Timestamped frames from files and cameras, and video out."""
