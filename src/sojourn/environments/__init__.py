"""Gymnasium environments: of models, maps, Atari games and the user's own."""
