"""What the parsers of raw text share, and the input format that drives them."""
