"""Random programs and damaged files. `python -m fuzzing`, or `make fuzz`, runs them long."""
