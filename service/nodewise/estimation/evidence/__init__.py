"""The evidence on a pair: the candidates, one z for each, and its corrections."""
