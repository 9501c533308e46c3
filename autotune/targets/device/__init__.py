"""What every accelerator shares: buffers, guards, launch plans and tolerances."""
