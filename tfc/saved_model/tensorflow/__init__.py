"""Imports TensorFlow 2 SavedModels, without TensorFlow. docs/tensorflow-models.md describes it."""
