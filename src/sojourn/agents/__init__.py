"""Each agent's settings. Nothing here imports a numerical library."""
