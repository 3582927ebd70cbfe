"""Reports as text, JSON Lines, CSV and HTML."""
