"""A folder of results, from which a stopped scan goes on."""
