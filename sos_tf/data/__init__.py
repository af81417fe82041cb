"""Builder bases, prepared records, input pipelines and compositing."""
