"""The result of a study of several problems, for people and programs."""
