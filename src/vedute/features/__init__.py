"""Photo to descriptors: one module for each kind."""
