"""Pages to what a person sees on them."""
