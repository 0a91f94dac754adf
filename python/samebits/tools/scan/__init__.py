"""`samebits scan`: what in a saved model could differ on the 950."""
