"""The SQLite database, which is the only state that a study has."""
