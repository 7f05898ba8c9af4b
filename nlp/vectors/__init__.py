"""Word vectors: tables on disk, the questions put to them, and pictures of the answers."""
