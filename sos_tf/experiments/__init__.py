"""The papers' experiments: which runs each table needs, and how it is scored."""
