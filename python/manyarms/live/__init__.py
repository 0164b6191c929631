"""Live use: ask, evaluate, tell. The core's `Journal` holds the state and makes the choices."""
