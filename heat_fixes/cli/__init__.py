"""The `heat-fixes` command. It imports the engine side, never the reverse."""
