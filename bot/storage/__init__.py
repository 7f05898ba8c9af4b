"""The database: its schema, its key, and the queries, one module a subject."""
