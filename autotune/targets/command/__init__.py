"""Any program, run with the switches under test in a clean folder."""
