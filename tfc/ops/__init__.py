"""The tf-named ops, composed from primitives."""
