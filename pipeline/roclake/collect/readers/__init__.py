"""One module or package for each recording format. `registry.py` lists them."""
