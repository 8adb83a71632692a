"""The probabilities of moves that differ by row, and their derivatives, a row in each lane."""
