"""The three systems that the PrunE paper compares with, as heads. See docs/heads.md."""
