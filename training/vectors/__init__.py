"""Measuring word vectors against public test sets."""
