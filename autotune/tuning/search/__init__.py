"""The search: which configurations are tried, and for how long."""
