"""`samebits check DUMPS`: which rules the nodes in CANN's dumps follow."""
