"""The model-based search behind `auto`. Start reading at `search.py`."""
