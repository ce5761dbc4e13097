"""What the camera does: its motion, and the shots."""
