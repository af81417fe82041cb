"""What the commands make of predictions: rows, pictures, cut-outs, labels and the report."""
