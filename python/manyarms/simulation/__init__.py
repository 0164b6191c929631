"""From a user's arguments to runs of the core."""
