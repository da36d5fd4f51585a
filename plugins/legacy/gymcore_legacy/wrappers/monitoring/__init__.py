"""Recording videos by hand."""
