"""Variables, and the modules that hold them."""
