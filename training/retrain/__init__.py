"""Retraining that cannot make a model worse: sift examples, tune a candidate, judge it, report."""
