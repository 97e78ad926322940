"""Branches and loops in a trace, as `tf.cond` and AutoGraph both record them."""
