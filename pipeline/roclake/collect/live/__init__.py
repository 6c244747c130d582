"""Records a program while it runs."""
