"""A document to findings: a module for each kind of behaviour."""
