"""The types of arguments, which decide what trace a call takes."""
