"""The game: two players, their rows, and the certificate of an equilibrium."""
