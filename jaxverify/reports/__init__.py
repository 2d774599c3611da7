"""Results as text, JSON Lines, CSV or HTML. A format turns results into pieces of its output."""
