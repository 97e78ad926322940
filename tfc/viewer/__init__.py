"""The page that shows a graph: `tfc graph`, and a concrete function in a notebook."""
