"""What surveys of frames and of photos share."""
