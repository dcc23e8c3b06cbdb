"""Wire formats, errors, prices, Batch APIs and the local model. Internal: it may change in any release."""
