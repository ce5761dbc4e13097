"""What one frame shows: people, ball candidates, kits and anomalies."""
