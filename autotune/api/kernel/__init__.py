"""`tune_kernel`, which writes its call out as a study and runs that."""

from autotune.api.kernel.tune import tune_kernel as tune_kernel
