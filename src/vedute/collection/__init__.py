"""A personal photo collection: its catalog, tags, search and places."""
