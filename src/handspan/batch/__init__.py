"""Many files, on many cores or machines."""
