"""Find what limits each kernel's performance, by applying rules that are written in YAML."""
