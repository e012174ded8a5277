"""Hands from depth frames."""
