"""The search loop, its budget, the drift watch and the confirmation of the winner."""
