"""The two players. Each owns its action space and its best response."""
