"""The cascade's second stage: a small cross-encoder that ranks abstracts and sentences."""
