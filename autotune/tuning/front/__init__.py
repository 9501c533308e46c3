"""Several objectives: the race that confirms their front, in place of the race for one winner."""
