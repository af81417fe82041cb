"""The HTTP API and the page of `sos-tf serve` and `sos-tf edit`."""
