"""Sentiment: how a text feels, how sure that is, and which words say so."""

NEGATIVE, NEUTRAL, POSITIVE = "negative", "neutral", "positive"
