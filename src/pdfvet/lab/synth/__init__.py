"""Generated rows, and inert PDF files that match them."""
