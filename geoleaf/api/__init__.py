"""What makes the commands a library: objects in place of paths, warnings, progress bars and saving."""
