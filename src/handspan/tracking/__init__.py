"""Hands from RGB frames."""
