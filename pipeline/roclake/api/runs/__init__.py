"""The functions that look after a lake's runs."""
