"""XSLT: running stylesheets in Saxon, and proving when a few fields decide their result."""
