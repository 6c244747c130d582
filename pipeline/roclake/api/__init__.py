"""The public functions, which connect the other packages. Import them from `roclake`."""
