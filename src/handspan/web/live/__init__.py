"""The server's side of `handspan live`."""
