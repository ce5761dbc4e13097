"""Objects: people and the ball are found, followed and named. All positions are network input pixels."""
