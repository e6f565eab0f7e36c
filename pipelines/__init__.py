"""Runnable programs: options in, transforms connected."""

import logging

# Beam warns through the root logger as it is imported, about optional parts that we do not use.
logging.getLogger().addFilter(lambda record: "apache_beam" not in record.pathname)
