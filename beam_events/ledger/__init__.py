"""The ledger: what has been read, delivered and rejected. docs/delivery.md describes its format."""
