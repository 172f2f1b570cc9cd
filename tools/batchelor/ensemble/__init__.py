"""The command that runs a deck over seeds and over the values of a key."""
