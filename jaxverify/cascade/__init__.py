"""The ready-made verifier: BM25, a reranker, then PrunE on the best sentences, calibrated."""
