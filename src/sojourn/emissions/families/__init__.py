"""The scalar families, a file each."""
