"""`tf.function`: tracing, the trace cache, and running a trace."""
