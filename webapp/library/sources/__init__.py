"""Where photos come from: folders and uploads."""
