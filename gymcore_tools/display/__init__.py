"""Envs as text, pictures and HTML, for notebooks and the gallery. Imported at first use."""
