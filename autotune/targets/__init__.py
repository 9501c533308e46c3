"""What is tuned: how one configuration is built, run once and checked."""
