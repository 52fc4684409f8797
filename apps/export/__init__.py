"""A postmortem as Markdown, HTML, PDF, DOCX or JSON."""
