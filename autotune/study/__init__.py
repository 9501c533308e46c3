"""The study file: its schema, its expressions, its space and its fingerprint."""
