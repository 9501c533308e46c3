"""The engine: it searches, validates and confirms. `session.py` reads as a whole run."""
