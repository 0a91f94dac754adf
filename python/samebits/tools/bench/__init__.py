"""`samebits bench`: speed, measured on the backend at hand and modelled for the 950."""
