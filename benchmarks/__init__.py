"""Speed measurements. docs/figures.md has their results."""
