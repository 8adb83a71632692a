"""The probabilities of moves that differ by row, and their derivatives, sixteen rows at a time."""
