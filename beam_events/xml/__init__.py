"""XML events: cutting them out of files, reading their fields and validating them."""
