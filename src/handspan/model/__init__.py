"""The hand model: its skeleton and skin, and fitting it to joints."""
