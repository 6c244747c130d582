"""Present results: as terminal text, CSV, JSON, Markdown, an HTML page or a Perfetto timeline."""
