"""What a library holds: photos, faces and people, which of them may be seen, and their previews."""
