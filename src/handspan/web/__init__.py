"""Local pages. Each is static files and one WebSocket."""
