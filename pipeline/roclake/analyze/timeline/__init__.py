"""Where the time went: what each GPU did and waited for, in the one pass that is summarised."""
