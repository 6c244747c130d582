"""Where definitions come from, and which of them is in force."""
