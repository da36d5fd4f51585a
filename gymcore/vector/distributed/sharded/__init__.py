"""Workers on a plugin's `Hosts`, each with the best local backend for its envs."""
