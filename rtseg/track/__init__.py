"""What lasts from frame to frame: people, the ball, teams and roles."""
