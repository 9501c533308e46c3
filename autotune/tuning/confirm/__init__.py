"""Confirmation: the finalists race on fresh measurements, and a verdict is drawn."""
