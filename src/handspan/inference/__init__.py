"""The one place that finds, loads and runs the image networks."""
