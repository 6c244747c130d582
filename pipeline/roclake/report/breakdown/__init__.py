"""Where the time went, as sections that the terminal and the HTML report both show."""
