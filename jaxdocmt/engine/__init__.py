"""Token ids in, token ids out: a loaded model, which serves the requests of any thread in shared batches."""
