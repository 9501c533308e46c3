"""Monitoring of the machine: its drift, its health and its sensors."""
