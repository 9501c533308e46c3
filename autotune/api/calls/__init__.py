"""What `tune` and `tune_kernel` share: each writes its call out as a study, and runs that."""
