"""Synthetic data: random poses and scenes, rendered to colour and depth images."""
