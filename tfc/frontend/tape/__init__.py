"""`tf.GradientTape`, and what lets it see through functions, control flow and Python code."""
