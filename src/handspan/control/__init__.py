"""The desktop pointer and keys, driven by gestures."""
