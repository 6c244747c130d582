"""From what the user asks to the plans that answer it for one run."""
