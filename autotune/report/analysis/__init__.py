"""What the report's charts and tables show, computed apart from drawing it."""
