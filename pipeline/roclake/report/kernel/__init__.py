"""One kernel in depth. The terminal, the HTML report and the Python function share this view."""
