"""Messages whose label a user has given since training."""
