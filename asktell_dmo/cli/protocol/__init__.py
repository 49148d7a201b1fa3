"""The JSON-lines protocol."""
