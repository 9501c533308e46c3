"""`tune_kernel`, which writes its call out as a study and runs that."""
