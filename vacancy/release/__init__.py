"""Testing rendered manifests against a snapshot, before they are released."""
