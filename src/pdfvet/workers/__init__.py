"""Folders, mail and archives to files; workers, limits and clusters."""
