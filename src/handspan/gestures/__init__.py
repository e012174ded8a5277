"""Gesture events from hands."""
