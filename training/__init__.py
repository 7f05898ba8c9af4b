"""Corpora, trainers and evaluation."""
