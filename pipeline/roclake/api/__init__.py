"""The public functions, which join the stages. Import them from `roclake`."""
