"""What every stage shares. It knows nothing of video, networks or files of labels."""
