"""Accuracy against samples, estimated from each arm's pool of answers."""
