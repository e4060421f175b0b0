"""What we know of each kind, and how a template becomes the manifest that one cluster is given."""
