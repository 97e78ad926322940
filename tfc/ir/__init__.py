"""The intermediate representation: types, primitives, text, an interpreter and the passes."""
